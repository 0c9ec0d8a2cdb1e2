#include "tool/words.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The next byte, with CR and CRLF given as LF. */
static int next_byte(Input *input)
{
  const int byte = input_take(input);

  if (byte != '\r') return byte;
  if (input_peek(input) == '\n') input_take(input);
  return '\n';
}

static bool read_line(Input *input, Comments comments, char *text, bool *is_last)
{
  int  byte = next_byte(input), length = 0;
  bool in_comment = false;

  if (byte != EOF) input->line++;
  for (; byte != '\n' && byte != EOF; byte = next_byte(input)) {
    in_comment |= byte == '%' && comments == DROP_COMMENTS;
    if (in_comment) continue;
    if (iscntrl(byte) && !isspace(byte))
      return input_fail(input, "the byte 0x%02x is not ASCII or UTF-8 text; unpack an archive first, or save the file as UTF-8", byte);
    if (length == MAX_LINE_LENGTH) return input_fail(input, "the line is longer than %d characters", MAX_LINE_LENGTH);
    text[length++] = (char)byte;
  }
  text[length] = '\0';
  *is_last     = byte == EOF;
  return !*is_last || input_ended_cleanly(input);
}

bool words_read(Input *input, Comments comments, Words *words)
{
  static const char blanks[] = " \t\v\f", byte_order_mark[] = "\xEF\xBB\xBF";
  bool              is_last = false;

  words->count = 0;
  while (!words->count && !is_last) {
    char *text = words->text, *rest;

    if (!read_line(input, comments, text, &is_last)) return false;
    if (input->line == 1 && !strncmp(text, byte_order_mark, strlen(byte_order_mark))) text += strlen(byte_order_mark);
    for (char *word = strtok_r(text, blanks, &rest); word; word = strtok_r(NULL, blanks, &rest), words->count++)
      if (words->count < MAX_WORDS) words->word[words->count] = word;
  }
  return true;
}

bool word_to_integer(Input *input, const char *word, int64_t *integer)
{
  char *end;

  errno    = 0;
  *integer = strtoll(word, &end, 10);
  if (*end) return input_fail(input, "'%.40s' is not a whole number", word);
  return errno != ERANGE || input_fail(input, "%.40s is too large", word);
}

bool word_to_real(Input *input, const char *word, double *real)
{
  char respelled[MAX_LINE_LENGTH + 2], *end;

  errno = 0;
  *real = strtod(word, &end);
  /* Fortran's exponent has a D, or no letter if it has three digits. */
  const bool has_letter = *end == 'D' || *end == 'd';
  if (has_letter || ((*end == '+' || *end == '-') && strlen(end) == strlen("+100"))) {
    snprintf(respelled, sizeof respelled, "%.*se%s", (int)(end - word), word, end + has_letter);
    *real = strtod(respelled, &end);
  }
  if (*end == ',') return input_fail(input, "'%.40s' has a decimal comma or a thousands separator; write numbers as in 1234.5", word);
  if (*end) return input_fail(input, "'%.40s' is not a number", word);
  return errno != ERANGE || isfinite(*real) || input_fail(input, "%.40s is too large for double precision", word);
}
