#include "run/held/sample.h"

#include "reader/difference.h"

void sample_free(sample *self) {
    buffer_free(&self->title);
    buffer_free(&self->bytes);
}

status sample_take(const tree_path *file, sample *out) {
    struct stat about;
    tree_path_examine(file, &about);
    out->is_text = true;
    if (!S_ISREG(about.st_mode) && !S_ISLNK(about.st_mode)) {
        buffer_put_text(&out->title, "nothing");
        return buffer_status(&out->title);
    }
    bool is_small = about.st_size <= SAMPLE_SIZE_MAX;
    out->bytes.ceiling = 2 * SAMPLE_SIZE_MAX;
    TRY(is_small ? tree_path_read(file, &out->bytes) : STATUS_OK);
    out->is_text = is_small && !slice_contains(buffer_view(&out->bytes), '\0');
    buffer_put_text(&out->title, S_ISLNK(about.st_mode)    ? "a symbolic link"
                                 : about.st_mode & S_IXUSR ? "an executable file"
                                                           : "a file");
    if (!out->is_text)
        buffer_printf(&out->title, " of %lld bytes, which are not shown", (long long)about.st_size);
    return buffer_status(&out->title);
}

static bool is_ordinary(const sample *self) {
    return slice_list_has(SLICE("nothing,a file"), buffer_view(&self->title));
}

status sample_describe(reader *by, const sample *before, const sample *after, buffer *out) {
    if (!is_ordinary(before) || !is_ordinary(after))
        buffer_printf(out, "it was %.*s, and is now %.*s\n", SLICE_ARGS(buffer_view(&before->title)),
                      SLICE_ARGS(buffer_view(&after->title)));
    if (!after->is_text)
        return buffer_status(out);
    return difference_describe(by, before->is_text ? buffer_view(&before->bytes) : SLICE(""),
                               buffer_view(&after->bytes), out);
}
