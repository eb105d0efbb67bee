/* Listens to the WAV file that the command line names, 20 ms at a time, and prints each word that it hears. */
#include <stdio.h>
#include <string.h>

#include "keyword.h"

enum { RATE = 16000, STEP = KEYWORD_INPUT0_BYTES / sizeof(int16_t) };
enum { WARM_UP = 50 };  /* calls until the window is full */
enum { PATIENCE = 10 }; /* calls in a row that must agree */
enum { SILENCE = 0, LABELS = 5 };

static const char* const kLabels[LABELS] = {"silence", "eye", "we", "wow", "you"};

static uint8_t arena[KEYWORD_ARENA_BYTES] __attribute__((aligned(16)));

/* Stands in for a microphone. Leaves the file at its first sample; null unless it is 16-bit mono PCM at RATE. */
static FILE* open_sound(const char* path) {
  struct {
    char name[4];
    uint32_t bytes;
  } chunk;
  struct {
    uint16_t encoding, channels;
    uint32_t rate, bytes_per_second;
    uint16_t bytes_per_frame, bits;
  } format = {0};
  FILE* file = fopen(path, "rb");
  if (!file) return NULL;
  for (long at = 12; fseek(file, at, SEEK_SET) == 0 && fread(&chunk, sizeof chunk, 1, file) == 1;) {
    if (memcmp(chunk.name, "fmt ", 4) == 0 && fread(&format, sizeof format, 1, file) != 1) break;
    const int fits = format.encoding == 1 && format.channels == 1 && format.rate == RATE && format.bits == 16;
    if (memcmp(chunk.name, "data", 4) == 0 && fits) return file;
    if (chunk.bytes > 1 << 20) break;
    at += (long)(sizeof chunk + chunk.bytes + chunk.bytes % 2);
  }
  fclose(file);
  return NULL;
}

static int best_label(void) {
  int best = 0;
  for (int k = 1; k < LABELS; k++) {
    if (keyword_output0(arena)[k] > keyword_output0(arena)[best]) best = k;
  }
  return best;
}

int main(int argc, char** argv) {
  FILE* sound = argc == 2 ? open_sound(argv[1]) : NULL;
  if (!sound) {
    printf("give one WAV file of 16-bit mono PCM at %d Hz\n", RATE);
    return 1;
  }
  keyword_init(arena);
  int heard = SILENCE, latest = SILENCE, repeats = 0;
  /* The samples go to the model as they are. */
  for (int call = 1; fread(keyword_input0(arena), sizeof(int16_t), STEP, sound) == STEP; call++) {
    if (keyword_invoke(arena) != 0) return 1;
    if (call < WARM_UP) continue;
    const int label = best_label();
    repeats = label == latest ? repeats + 1 : 1;
    latest = label;
    if (repeats < PATIENCE || label == heard) continue;
    heard = label;
    if (heard != SILENCE) printf("%5d ms: %s\n", call * STEP / (RATE / 1000), kLabels[heard]);
  }
  return 0;
}
