// flags: -fopenmp -std=c++17
// GCC never compiles an inline function that only dead code calls, as in the assertions of GCC 16's library when they are off.
// Nor does it compile the members of `std::string` that the library declares `extern template`.
#include <algorithm>
#include <array>
#include <cstdio>
#include <optional>
#include <string>
#include <vector>

int main(int count, char **)
{
  std::array<int, 4> got;
#pragma omp target map(from: got)
  {
    std::vector<int> numbers(3, count);
    std::optional<int> maybe = numbers[2] + 1;
    std::string text(40, 'b');
    text = "a" + text;
    text.replace(1, 2, text.substr(0, 1) + std::string(40, 'a')).insert(0, "x");
    got[0] = numbers.front(), got[1] = *maybe, got[2] = text[30], got[3] = std::clamp(count + 20, 0, 10);
  }
  if (got != std::array{1, 2, int('a'), 10})
    return 1;
  std::puts("ok");
}
