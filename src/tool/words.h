/* The lines of a Matrix Market file as words, and the words as numbers. */
#ifndef ESSLA_TOOL_WORDS_H
#define ESSLA_TOOL_WORDS_H

#include "tool/input.h"

enum {
  MAX_LINE_LENGTH = 1024, /* the format's own limit; comments may be longer */
  MAX_WORDS       = 5     /* as in the banner */
};

typedef struct {
  int         count; /* 0 at the end of the file. Words past MAX_WORDS are counted, and not kept */
  const char *word[MAX_WORDS];
  char        text[MAX_LINE_LENGTH + 1];
} Words;

typedef enum { KEEP_COMMENTS, DROP_COMMENTS } Comments;

/* Reads the next line that holds a word. A comment runs from % to the end of its line. */
bool words_read(Input *input, Comments comments, Words *words);

bool word_to_integer(Input *input, const char *word, int64_t *integer);
bool word_to_real(Input *input, const char *word, double *real);

#endif
