#include "base/words.h"

void words_put(buffer *self, const char *word) {
    buffer_put(self, (slice){word, strlen(word) + 1});
}

char **words_list(slice words) {
    size_t count = 0;
    for (slice rest = words; rest.length; count++)
        slice_cut(&rest, '\0');
    char **list = calloc(count + 1, sizeof *list);
    for (size_t i = 0; list && i < count; i++)
        list[i] = (char *)slice_cut(&words, '\0').data;
    return list;
}

void words_free(char **list) {
    free(list);
}
