"""Jobs with a monitor, and a client for it."""

import contextlib
import http.client
import json
import re

from running import PATIENCE_S
from services import serving


class Monitor:
    def __init__(self, service):
        self.service = service
        service.await_words("the monitor is at")
        self.address, port = re.search(r"(http://127.0.0.1:(\d+)/)", service.said()).groups()
        self.port = int(port)

    def ask(self, path, body=None, method=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)
        with contextlib.closing(connection):
            headers = {name.replace("_", "-"): text for name, text in headers.items()}
            connection.request(method or ("GET" if body is None else "POST"), path, body, headers)
            reply = connection.getresponse()
            reply.body = reply.read()
            return reply

    def state(self):
        return json.loads(self.ask("/state").body)

    def until(self, is_met):
        return self.service.until(lambda: (lambda state: is_met(state) and state)(self.state()))


@contextlib.contextmanager
def monitored(line, *more, **how):
    with serving(f"{line} --monitor 0", *more, **how) as service:
        yield Monitor(service)
