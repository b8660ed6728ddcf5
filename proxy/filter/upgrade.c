#include "proxy/filter/upgrade.h"

void upgrade_narrow_offer(http_head *request) {
    if (!request->upgrade.length)
        return;
    bool websocket = slice_list_has(request->upgrade, SLICE("websocket")) &&
                     slice_is(request->method, "GET") && !request->has_body;
    request->upgrade = websocket ? SLICE("websocket") : SLICE("");
    http_head_remove(request, "sec-websocket-extensions");
}

status upgrade_check_acceptance(const http_head *request, const http_head *response) {
    if (!request->upgrade.length || !slice_equal_any_case(response->upgrade, request->upgrade))
        return failure(STATUS_INVALID, "it switched to a protocol that was not offered");
    const http_field *extensions = http_head_find(response, "sec-websocket-extensions");
    if (extensions && extensions->value.length)
        return failure(STATUS_INVALID, "it chose a WebSocket extension that was not offered");
    return STATUS_OK;
}
