c$acc set device_num(0)
