// C++ at -O2 is mostly inlined code, and an exception leaves frames without returning.
#include <algorithm>
#include <cstdio>
#include <vector>

struct Point {
  int x, y;
  int distance() const { return std::abs(x) + std::abs(y); }
};

[[gnu::noinline]] int checked(int value) {
  if (value > 10)
    throw value;
  return value;
}

int main() {
  std::vector<Point> points;
  for (int i = 0; i < 5; ++i)
    points.push_back({i * 7 % 5 - 2, i * i});
  std::sort(points.begin(), points.end(),
            [](const Point &a, const Point &b) { return a.distance() > b.distance(); });
  int total = 0;
  for (const Point &point : points) {
    try {
      total += checked(point.distance());
    } catch (int large) {
      total -= large;
    }
  }
  std::printf("%d\n", total);
}
