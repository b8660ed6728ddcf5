#include "proxy/model/model_finding.h"

#include "base/ascii.h"
#include "base/encoding.h"

enum { NAME_MAX_LENGTH = 64 };

static bool suits_a_name(char c) {
    return ascii_is_alphanumeric(c) || c == '_' || c == '-' || c == '.';
}

static status unclear(void) {
    return failure(STATUS_INVALID, "it has a URL whose host is not plain to every reader; write it as "
                                   "https://HOST/PATH, in ASCII and with no user name");
}

static status set_path(slice rest, model_finding *out) {
    out->kind = FINDING_URL;
    buffer_put_text(&out->text, slice_starts_with(rest, SLICE("/")) ? "" : "/");
    for (slice path = slice_cut(&rest, '#'); path.length;) {
        slice next = slice_take(&path, 1);
        if ((uint8_t)next.data[0] < ' ') // a reader may drop it, and so join what it parts
            return unclear();
        if (ascii_is_visible(next.data[0]))
            buffer_put(&out->text, next);
        else
            percent_encode(next, &out->text);
    }
    return buffer_status(&out->text);
}

status model_finding_of_url(slice method, slice url, model_finding *out) {
    slice file = url; // one that was uploaded to Gemini
    if (!url.length || slice_is_any_case(slice_head(url, strlen("data:")), "data:") ||
        (slice_skip(&file, SLICE("files/")) && slice_all(file, suits_a_name)))
        return STATUS_OK;
    out->method = method;
    slice scheme = slice_cut(&url, ':');
    if (!slice_skip(&url, SLICE("//")))
        return unclear();
    if (slice_is_any_case(scheme, "gs")) {
        TRY(authority_parse(SLICE("storage.googleapis.com"), 443, &out->to));
        return set_path(url, out);
    }
    size_t length = 0;
    while (length < url.length && !slice_contains(SLICE("/?#"), url.data[length]))
        length++;
    bool is_plain = slice_list_has(SLICE("http,ws"), scheme);
    if ((!is_plain && !slice_list_has(SLICE("https,wss"), scheme)) ||
        authority_parse(slice_take(&url, length), is_plain ? 80 : 443, &out->to))
        return unclear();
    return set_path(url, out);
}

status model_finding_of_host(slice name, model_finding *out) {
    if (authority_parse(name, 443, &out->to))
        return STATUS_OK;
    out->method = SLICE("POST");
    return set_path(SLICE("/"), out);
}

status model_finding_of_name(slice name, model_finding *out) {
    out->kind = FINDING_HOSTED;
    bool is_plain = name.length && name.length <= NAME_MAX_LENGTH && slice_all(name, suits_a_name);
    buffer_put(&out->text, is_plain ? name : SLICE("unknown"));
    return buffer_status(&out->text);
}

void model_finding_free(model_finding *self) {
    buffer_free(&self->text);
    self->kind = FINDING_NONE;
}
