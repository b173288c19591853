// flags: -fopenmp -std=c++20 -D_GLIBCXX_ASSERTIONS
// The standard containers work in a region with the library's assertions on, as they are by default from GCC 15.
#include <algorithm>
#include <array>
#include <cstdio>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

int main(int count, char **)
{
  int got[4];
#pragma omp target map(from: got)
  {
    std::vector<int> numbers(3, count);
    numbers.push_back(9);
    got[0] = numbers.back() + numbers[1];
    std::optional<int> maybe;
    if (count)
      maybe = 4;
    got[1] = *maybe + maybe.value();
    std::string text = "a text that is too long to lie inside the object";
    text += "!";
    got[2] = text.size() + (text[count] == ' ') + std::string_view(text).substr(2, 4).front();
    got[3] = std::clamp(std::array{1, 20, 3}[count], 0, 10);
  }
  if (got[0] != 10 || got[1] != 8 || got[2] != 49 + 1 + 't' || got[3] != 10)
    return 1;
  std::puts("ok");
}
