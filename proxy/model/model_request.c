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
    bool takes_forms =
        request->has_body &&
        source_has_path(request, "/**/images/* /**/videos/** /**/realtime/calls", MATCH_TO_GRANT);
    if (takes_forms && slice_list_has(SLICE("multipart/form-data,application/sdp"), type)) {
        out->hosted = out->hosted.length ? out->hosted : SLICE("form");
        return STATUS_OK;
    }
    out->is_read = true;
    // Under another type, a body could be sound JSON and mean something else. Many clients label any body as
    // a form.
    if (!type.length || slice_list_has(SLICE("application/json,text/plain"), type) ||
        (!takes_forms && slice_is_any_case(type, "application/x-www-form-urlencoded")))
        return STATUS_OK;
    return failure(STATUS_INVALID, "its Content-Type is not application/json");
}
