#pragma once

#include <stdio.h>

struct {
  void begin(long) {}
  void println(const char* text) { puts(text); }
} Serial;

inline void delay(long) {}
void setup();
void loop();

int main() {
  setup();
  loop();
}
