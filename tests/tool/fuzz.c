/* Damages sound files at random, and gives them to the readers. Each must return a well-formed result, or refuse with a message that
   names the file. Usage: fuzz ROUNDS FILE... A file with "profile" in its name is one. The last input stays in ./damaged. */
#include "tool/matrix_market.h"
#include "tool/petsc_binary.h"

#include <essla_model.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROOM = 1 << 14 };

static const char DAMAGED[] = "damaged";

typedef struct {
  size_t size;
  char   bytes[ROOM];
} Text;

static size_t draw(size_t count)
{
  static uint64_t state = 1;
  state                 = state * 6364136223846793005U + 1442695040888963407U;
  return count ? (size_t)(state >> 33) % count : 0;
}

static void splice(Text *text, size_t at, size_t removed, const char *added, size_t length)
{
  if (removed > text->size - at) removed = text->size - at;
  if (text->size - removed + length > ROOM) return;
  memmove(text->bytes + at + length, text->bytes + at + removed, text->size - at - removed);
  memcpy(text->bytes + at, added, length);
  text->size += length - removed;
}

static void damage(Text *text, const Text *sound)
{
  static const char *const words[] = {"0",       "-1",      "2147483647", "2147483648", "9223372036854775807",
                                      "1e308",   "1D400",   "nan",        "\n",         "\r",
                                      " ",       "%",       ",",          "symmetric",  "array",
                                      "pattern", "complex", "cuda",       "end",        "\x7f\xff\xff\xff"};
  const char              *word    = words[draw(sizeof words / sizeof *words)];
  const size_t             at = draw(text->size + 1), from = draw(sound->size);

  switch (draw(6)) {
  case 0: splice(text, at, 1, &(char){(char)draw(256)}, 1); break;
  case 1: splice(text, at, 1, &(char){(char)(draw(2) * '0' + draw(10))}, 1); break;
  case 2: splice(text, at, draw(8) ? draw(8) : ROOM, "", 0); break;
  case 3: splice(text, at, draw(3), word, strlen(word)); break;
  case 4: splice(text, at, strlen(word), word, strlen(word)); break;
  default: splice(text, at, 0, sound->bytes + from, draw(sound->size - from)); break;
  }
}

static bool is_well_formed(const FileMatrix *matrix)
{
  if (matrix->rows < 0 || matrix->columns < 0 || matrix->row_start[0] != 0) return false;
  for (int32_t row = 0; row < matrix->rows; row++) {
    int32_t previous = -1;

    if (matrix->row_start[row + 1] < matrix->row_start[row]) return false;
    for (int32_t k = matrix->row_start[row]; k < matrix->row_start[row + 1]; previous = matrix->column_index[k++])
      if (matrix->column_index[k] <= previous || matrix->column_index[k] >= matrix->columns) return false;
  }
  return true;
}

typedef enum { ACCEPTED, REFUSED, WRONG } Outcome;

static Outcome try_matrix(void)
{
  FileMatrix matrix;
  FileError  error = {""};

  if (!(petsc_binary_recognise(DAMAGED) ? petsc_binary_read : matrix_market_read)(DAMAGED, &matrix, &error))
    return strstr(error.message, DAMAGED) ? REFUSED : WRONG;
  const bool is_right = is_well_formed(&matrix);
  file_matrix_free(&matrix);
  return is_right ? ACCEPTED : WRONG;
}

/* A refusal must leave the constants as they were. */
static Outcome try_profile(void)
{
  const double before = 7;
  double       launch = 0;

  if (essla_profile_set(ESSLA_DEVICE_CPU, "launch", before) != ESSLA_OK) return WRONG;
  const bool loaded = essla_profile_load(DAMAGED) == ESSLA_OK, named = strstr(essla_last_error(), DAMAGED);
  if (essla_profile_get(ESSLA_DEVICE_CPU, "launch", &launch) != ESSLA_OK) return WRONG;
  if (loaded) return launch > 0 && launch <= 1e30 ? ACCEPTED : WRONG;
  return named && launch == before ? REFUSED : WRONG;
}

static bool fuzz(const char *path, long rounds)
{
  static Text sound, text;
  long        outcomes[WRONG + 1] = {0};
  FILE       *file                = fopen(path, "rb");

  if (!file) return false;
  sound.size = fread(sound.bytes, 1, ROOM, file);
  (void)fclose(file);
  for (long round = 0; round < rounds && !outcomes[WRONG]; round++) {
    text = sound;
    for (size_t k = round ? 1 + draw(3) : 0; k > 0; k--) damage(&text, &sound);
    (void)remove(DAMAGED); /* some file systems flush a file that is overwritten */
    if (!(file = fopen(DAMAGED, "wb"))) return false;
    const bool written = fwrite(text.bytes, 1, text.size, file) == text.size;
    if (fclose(file) || !written) return false;
    const Outcome outcome = strstr(path, "profile") ? try_profile() : try_matrix();
    outcomes[round == 0 && outcome != ACCEPTED ? WRONG : outcome]++;
  }
  printf("%s: %ld accepted, %ld refused, %ld wrong\n", path, outcomes[ACCEPTED], outcomes[REFUSED], outcomes[WRONG]);
  return outcomes[REFUSED] > 0 && !outcomes[WRONG];
}

int main(int argc, char **argv)
{
  for (int k = 2; k < argc; k++)
    if (!fuzz(argv[k], strtol(argv[1], NULL, 10))) return EXIT_FAILURE;
  return argc > 2 ? EXIT_SUCCESS : EXIT_FAILURE;
}
