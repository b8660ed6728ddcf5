#include "control/web/web_library.h"

struct web_functions web;

status web_load(void) {
    return LIBRARY_LOAD(web, WEB_LIBRARY, WEB_FUNCTIONS);
}
