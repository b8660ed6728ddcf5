#include "cli/accept/offer.h"

#include "base/os/terminal.h"
#include "cli/accept/description.h"
#include "cli/accept/needed_secrets.h"
#include "cli/run/offers.h"

// STATUS_WAITING unless it is now accepted.
static status ask(const proposal *offered) {
    CLEANUP(buffer_free) buffer both = {0}, question = {0};
    buffer_printf(&both, "%.*s%c%.*s", SLICE_ARGS(offered->accepted), offered->is_there ? '+' : '-',
                  SLICE_ARGS(offered->rules.text));
    offer_topic topic = offers_name_topic(offered->home, "rules", buffer_view(&both));
    if (offers_were_made(offered->home, topic.text))
        return STATUS_WAITING;
    TRY(description_write(offered, &question));
    buffer_put_text(&question, PROPOSAL_QUESTION);
    if (!offers_ask_once(offered->home, topic.text, buffer_text(&question), false))
        return STATUS_WAITING;
    TRY(proposal_accept(offered));
    if (needed_secrets_settle(offered->home, true))
        terminal_notice("%s", status_message());
    return STATUS_OK;
}

static status settle(proposal *offered, bool asks) {
    TRY(proposal_open(offered));
    TRY(proposal_is_accepted(offered) ? STATUS_OK : proposal_parse(offered));
    return proposal_is_accepted(offered) ? STATUS_OK : asks ? ask(offered) : STATUS_WAITING;
}

void proposal_offer(const home *where, bool asks) {
    CLEANUP(proposal_free) proposal offered = {.home = where};
    status result = settle(&offered, asks);
    if (!result)
        return;
    if (result != STATUS_WAITING)
        terminal_notice("%s", status_message());
    const char *next = result == STATUS_WAITING ? "; to see it: stile accept" : "";
    if (offered.has_copy)
        terminal_notice(PROPOSAL_NAME " has changed, and what you accepted still holds%s", next);
    else
        terminal_notice("this project's " PROPOSAL_NAME " does not count, as you have not accepted it%s",
                        next);
}
