#include "proxy/model/model_request.h"

#include "proxy/model/model_apis.h"

static bool only_reads_or_deletes(const action_source *request) {
    return (source_only_reads(request) || source_has_method(request, "DELETE") ||
            source_has_method(request, "OPTIONS")) &&
           !request->has_body && !source_is_upgrade(request);
}

status model_request_plan(const action_source *request, model_plan *out) {
    *out = (model_plan){0};
    model_list listed = only_reads_or_deletes(request) ? MODEL_UNLISTED : model_apis_find_path(request->path);
    if (listed == MODEL_AGENT || listed == MODEL_SESSION || listed == MODEL_OTHER)
        out->hosted = listed == MODEL_OTHER ? SLICE("call") : SLICE("agent");
    if (listed != MODEL_AGENT && listed != MODEL_PROMPT)
        return STATUS_OK;
    slice type = {0};
    TRY(source_get_media_type(request, &type));
    // Only pictures, sound and video come as forms. Elsewhere the type could be a lie that an API overlooks.
    bool is_form = slice_list_has(SLICE("multipart/form-data,application/sdp"), type) && request->has_body &&
                   source_has_path(request, "/**/images/* /**/videos/** /**/realtime/calls /**/files/**",
                                   MATCH_TO_GRANT);
    if (is_form && !out->hosted.length)
        out->hosted = SLICE("form");
    out->is_read = !is_form;
    // Such a body could be sound JSON, and mean something else.
    if (!is_form && (slice_is_any_case(slice_head(type, strlen("multipart/")), "multipart/") ||
                     slice_list_has(SLICE("application/x-protobuf,application/protobuf"), type)))
        return failure(STATUS_INVALID, "its Content-Type is not JSON's");
    return STATUS_OK;
}
