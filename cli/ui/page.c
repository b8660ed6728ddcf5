#include "cli/ui/page.h"

static const struct {
    const char *name;
    const unsigned char *bytes;
    size_t length;
} files[] = {
#include "page_files.inc"
};

static const struct {
    const char *ending, *type;
} types[] = {
    {".html", "text/html; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".svg", "image/svg+xml"},
};

static const char *type_of(slice name) {
    for (size_t i = 0; i < COUNT(types); i++)
        if (slice_ends_with(name, slice_of(types[i].ending)))
            return types[i].type;
    return "application/octet-stream";
}

enum MHD_Result ui_page_serve(const ui_request *request) {
    slice name = slice_is(request->path, "/") ? SLICE("index.html") : slice_after(request->path, 1);
    bool reads = slice_is(slice_of(request->method), "GET") || slice_is(slice_of(request->method), "HEAD");
    for (size_t i = 0; reads && i < COUNT(files); i++)
        if (slice_is(name, files[i].name))
            return ui_reply_bytes(request->connection, MHD_HTTP_OK, type_of(name),
                                  slice_bytes(files[i].bytes, files[i].length));
    return ui_reply_error(request->connection, MHD_HTTP_NOT_FOUND, "no such page");
}
