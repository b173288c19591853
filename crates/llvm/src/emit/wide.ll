
; The 128-bit operations for which LLVM would call a library that the device lacks.

define internal i128 @"$$udiv"(i128 %a, i128 %b) nounwind {
entry:
  br label %step
step:
  %bit = phi i128 [ 127, %entry ], [ %lower, %step ]
  %rest = phi i128 [ %a, %entry ], [ %left, %step ]
  %quotient = phi i128 [ 0, %entry ], [ %longer, %step ]
  %top = lshr i128 %rest, %bit
  %fits = icmp uge i128 %top, %b
  %digit = zext i1 %fits to i128
  %multiple = shl i128 %b, %bit
  %taken = select i1 %fits, i128 %multiple, i128 0
  %left = sub i128 %rest, %taken
  %doubled = shl i128 %quotient, 1
  %longer = or i128 %doubled, %digit
  %lower = sub i128 %bit, 1
  %last = icmp eq i128 %bit, 0
  br i1 %last, label %done, label %step
done:
  ret i128 %longer
}

define internal i128 @"$$urem"(i128 %a, i128 %b) nounwind {
  %quotient = call i128 @"$$udiv"(i128 %a, i128 %b)
  %multiple = mul i128 %quotient, %b
  %rest = sub i128 %a, %multiple
  ret i128 %rest
}

; %value, negated if %sign is negative.
define internal i128 @"$$flip"(i128 %value, i128 %sign) nounwind {
  %negative = icmp slt i128 %sign, 0
  %negated = sub i128 0, %value
  %result = select i1 %negative, i128 %negated, i128 %value
  ret i128 %result
}

define internal i128 @"$$sdiv"(i128 %a, i128 %b) nounwind {
  %x = call i128 @"$$flip"(i128 %a, i128 %a)
  %y = call i128 @"$$flip"(i128 %b, i128 %b)
  %magnitude = call i128 @"$$udiv"(i128 %x, i128 %y)
  %sign = xor i128 %a, %b
  %quotient = call i128 @"$$flip"(i128 %magnitude, i128 %sign)
  ret i128 %quotient
}

define internal i128 @"$$srem"(i128 %a, i128 %b) nounwind {
  %quotient = call i128 @"$$sdiv"(i128 %a, i128 %b)
  %multiple = mul i128 %quotient, %b
  %rest = sub i128 %a, %multiple
  ret i128 %rest
}

; The magnitude's first 64 bits, of which the last is set if any later one is.
define internal i64 @"$$leading_bits"(i128 %value, i1 %signed) nounwind {
  %sign = select i1 %signed, i128 %value, i128 0
  %magnitude = call i128 @"$$flip"(i128 %value, i128 %sign)
  %shift = call i128 @"$$later_bits"(i128 %magnitude)
  %leading = lshr i128 %magnitude, %shift
  %kept = shl i128 %leading, %shift
  %inexact = icmp ne i128 %kept, %magnitude
  %sticky = zext i1 %inexact to i64
  %narrow = trunc i128 %leading to i64
  %result = or i64 %narrow, %sticky
  ret i64 %result
}

; The signed power of two by which the leading bits give the value.
define internal double @"$$scale"(i128 %value, i1 %signed) nounwind {
  %sign = select i1 %signed, i128 %value, i128 0
  %magnitude = call i128 @"$$flip"(i128 %value, i128 %sign)
  %shift = call i128 @"$$later_bits"(i128 %magnitude)
  %exponent = trunc i128 %shift to i64
  %biased = add i64 %exponent, 1023
  %bits = shl i64 %biased, 52
  %power = bitcast i64 %bits to double
  %negated = fneg double %power
  %negative = icmp slt i128 %sign, 0
  %result = select i1 %negative, double %negated, double %power
  ret double %result
}

; How many significant bits follow the first 64.
define internal i128 @"$$later_bits"(i128 %magnitude) nounwind {
  %padded = or i128 %magnitude, 18446744073709551615
  %zeros = call i128 @llvm.ctlz.i128(i128 %padded, i1 false)
  %count = sub i128 64, %zeros
  ret i128 %count
}

define internal i128 @"$$from_double"(double %value) nounwind {
  %negative = fcmp olt double %value, 0.0
  %negated = fneg double %value
  %magnitude = select i1 %negative, double %negated, double %value
  %scaled = fmul double %magnitude, 0x3BF0000000000000 ; 2^-64
  %high = fptoui double %scaled to i64
  %whole = uitofp i64 %high to double
  %taken = fmul double %whole, 0x43F0000000000000 ; 2^64
  %rest = fsub double %magnitude, %taken
  %low = fptoui double %rest to i64
  %wide.high = zext i64 %high to i128
  %wide.low = zext i64 %low to i128
  %shifted = shl i128 %wide.high, 64
  %joined = or i128 %shifted, %wide.low
  %sign = sext i1 %negative to i128
  %result = call i128 @"$$flip"(i128 %joined, i128 %sign)
  ret i128 %result
}

