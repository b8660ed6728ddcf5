#include "proxy/keeper/shared/identity.h"

#include "base/random.h"

#include <time.h>
#include <unistd.h>

// The time first, so that sessions and their logs sort by age.
void identity_name_session(proxy_identity *self) {
    struct tm now;
    size_t length =
        strftime(self->session, sizeof self->session, SESSION_TIME, gmtime_r(&(time_t){time(NULL)}, &now));
    random_text(self->session + length, sizeof self->session - 1 - length,
                SLICE("abcdefghijklmnopqrstuvwxyz"));
}

json_t *identity_to_json(const proxy_identity *self) {
    json_t *names = json_array();
    for (size_t i = 0; i < self->listeners->count; i++)
        json_array_append_new(names, json_from_slice(slice_of(self->listeners->items[i].name)));
    return json_pack("{ss,ss,si,so,so}", "kind", self->is_private ? "run" : "serve", "version", STILE_VERSION,
                     "pid", getpid(), "project", json_from_slice(slice_of(self->home->project.text)),
                     "listen", names);
}
