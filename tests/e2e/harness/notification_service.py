"""A desktop's notification service. Run as a program, with its capabilities as arguments.

It prints a JSON line for each call. It reads lines of [signal, arguments...] and sends them.
With the argument "bystander" it does not take the name, and addresses its signals to everyone in turn.
"""

import json
import sys

import dbus
import dbus.lowlevel
import dbus.service
from dbus.mainloop.glib import DBusGMainLoop
from gi.repository import GLib

NAME = "org.freedesktop.Notifications"
PATH = "/org/freedesktop/Notifications"
SIGNATURES = {"ActionInvoked": "us", "NotificationClosed": "uu"}


def report(**fields):
    print(json.dumps(fields), flush=True)


class Service(dbus.service.Object):
    last_id = 0

    @dbus.service.method(NAME, out_signature="as")
    def GetCapabilities(self):
        report(call="GetCapabilities")
        return sys.argv[1:]

    @dbus.service.method(NAME, in_signature="susssasa{sv}i", out_signature="u")
    def Notify(self, application, replaces, icon, summary, body, actions, hints, timeout):
        self.last_id += 1
        report(call="Notify", id=self.last_id, summary=summary, body=body, actions=actions)
        return self.last_id

    @dbus.service.method(NAME, in_signature="u")
    def CloseNotification(self, id):
        report(call="CloseNotification", id=id)


def send_signal(bus, is_bystander):
    line = sys.stdin.buffer.raw.readline()
    if not line:
        sys.exit()
    name, *arguments = json.loads(line)
    for destination in [each for each in bus.list_names() if each[0] == ":"] if is_bystander else [None]:
        message = dbus.lowlevel.SignalMessage(PATH, NAME, name)
        message.append(*arguments, signature=SIGNATURES[name])
        if destination:
            message.set_destination(destination)
        bus.send_message(message)
    bus.list_names()  # once this returns, the bus has passed the signals on
    report(call="sent")
    return True


def main():
    bus = dbus.SessionBus(mainloop=DBusGMainLoop())
    is_bystander = "bystander" in sys.argv
    Service(bus, PATH)
    if not is_bystander:
        bus.request_name(NAME)
    GLib.io_add_watch(0, GLib.IO_IN | GLib.IO_HUP, lambda *_: send_signal(bus, is_bystander))
    report(call="started")
    GLib.MainLoop().run()


if __name__ == "__main__":
    main()
