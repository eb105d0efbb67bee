/* Classifies the 28x28 PGM images that the command line names. */
#include <math.h>
#include <stdio.h>

#include "fashion.h"

static const char* const kClasses[FASHION_OUTPUT0_BYTES] = {"t-shirt", "trouser", "pullover", "dress", "coat",
                                                            "sandal",  "shirt",   "sneaker",  "bag",   "ankle-boot"};

static uint8_t arena[FASHION_ARENA_BYTES] __attribute__((aligned(16)));

/* The model was trained on pixels from 0 to 1. */
static int8_t quantize(int pixel) {
  const long steps = lroundf((float)pixel / 255 / FASHION_INPUT0_SCALE) + FASHION_INPUT0_ZERO_POINT;
  return (int8_t)(steps < INT8_MIN ? INT8_MIN : steps > INT8_MAX ? INT8_MAX : steps);
}

/* Stands in for a camera. Returns whether the file was there and whole. */
static int read_image(const char* path, int8_t* input) {
  FILE* file = fopen(path, "rb");
  if (!file) return 0;
  char separator;
  int whole = fscanf(file, "P5 28 28 255%c", &separator) == 1;
  for (int i = 0; whole && i < FASHION_INPUT0_BYTES; i++) {
    const int pixel = fgetc(file);
    whole = pixel != EOF;
    input[i] = quantize(pixel);
  }
  fclose(file);
  return whole;
}

int main(int argc, char** argv) {
  fashion_init(arena);
  for (int i = 1; i < argc; i++) {
    if (!read_image(argv[i], fashion_input0(arena)) || fashion_invoke(arena) != 0) {
      printf("%s: cannot classify it\n", argv[i]);
      return 1;
    }
    const int8_t* scores = fashion_output0(arena);
    int best = 0;
    for (int k = 1; k < FASHION_OUTPUT0_BYTES; k++) {
      if (scores[k] > scores[best]) best = k;
    }
    printf("%s: %s\n", argv[i], kClasses[best]);
  }
  return 0;
}
