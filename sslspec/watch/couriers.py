"""Take each event to a receiver, on a thread of its own, so that a slow or dead one holds up nothing else."""

import contextlib
import logging
import shlex
import shutil
import subprocess
import sys
import threading
import time
import urllib.parse
from collections.abc import Callable

from sslspec.errors import InputError, SslspecError, blame
from sslspec.watch.journal import Journal

type Receiver = Callable[[str], object]  # takes an event's JSON, and raises if it is to be given again

_LONGEST_RETRY_SECONDS = 5.0
_COMMAND_SECONDS = 600.0
_MQTT_SECONDS = 10.0
_MQTT_PORTS = {"mqtt": 1883, "mqtts": 8883}
_TOPIC = "sslspec/events"
_logger = logging.getLogger(__name__)


class Courier:
    def __init__(self, journal: Journal, name: str, receiver: Receiver) -> None:
        self._journal, self._name, self._receiver = journal, name, receiver
        self._failing_since: float | None = None
        self._stopped = False
        journal.enrol(name)
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def finish(self, patience: float) -> None:
        """Wait until all is delivered, or the receiver has failed for `patience` seconds more."""
        began = time.monotonic()
        while self._journal.undelivered(self._name, 1) and self._thread.is_alive():
            if self._failing_since and time.monotonic() - max(began, self._failing_since) >= patience:
                break
            time.sleep(0.02)

    def stop(self) -> None:
        with self._journal.changed:
            self._stopped = True
            self._journal.changed.notify_all()
        if left := len(self._journal.undelivered(self._name)):
            _logger.warning("Events that have not reached %s: %d. The next watch here sends them.", self._name, left)

    def _run(self) -> None:
        journal, pause = self._journal, 0.25
        with contextlib.suppress(SslspecError):  # the journal is closed, or the watch itself says what is wrong with it
            while True:
                with journal.changed:
                    waiting = journal.changed.wait_for(lambda: self._stopped or journal.undelivered(self._name, 1))
                if isinstance(waiting, bool):
                    return
                ((number, message),) = waiting
                try:
                    self._receiver(message)
                except Exception as error:
                    if not self._failing_since:
                        _logger.warning("Cannot reach %s (%s). Events wait until it is back.", self._name, blame(error))
                    self._failing_since = self._failing_since or time.monotonic()
                    time.sleep(pause := min(2 * pause, _LONGEST_RETRY_SECONDS))
                    continue
                if self._failing_since:
                    _logger.info("Reached %s again.", self._name)
                self._failing_since, pause = None, 0.25
                journal.mark_delivered(self._name, number)


def print_line(message: str) -> None:
    # Not through sys.stdout, whose lock a blocked thread would hold while Python exits.
    with open(sys.stdout.fileno(), "wb", closefd=False) as output:
        output.write(f"{message}\n".encode())


def command_receiver(command: str) -> Receiver:
    """Runs a program, with any arguments that follow it, and with the event on its standard input. No shell does."""
    try:
        words = [command] if shutil.which(command) else shlex.split(command)
    except ValueError as error:
        raise InputError(f"cannot read --on_event: {error}") from None
    if not words or not shutil.which(words[0]):
        raise InputError(f"--on_event={command} is no program that can be run; give its path, and make it executable")

    def run(message: str) -> None:
        try:
            # In a session of its own, so that Ctrl-C does not end it halfway. Its output must not mix with the events.
            subprocess.run(
                words,
                input=f"{message}\n".encode(),
                stdout=2,
                timeout=_COMMAND_SECONDS,
                check=True,
                start_new_session=True,
            )
        except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
            _logger.warning("%s It is not run again for this event: %s", error, message)

    return run


def mqtt_receiver(address: str) -> Receiver:
    """Publishes at QoS 1 to `[mqtt[s]://][user:password@]host[:port][/topic]`."""
    try:
        from paho.mqtt import client as paho
        from paho.mqtt.enums import CallbackAPIVersion
    except ImportError:
        raise InputError("--mqtt needs paho-mqtt; run: pip install 'sslspec[mqtt]'") from None
    try:
        url = urllib.parse.urlsplit(address if "://" in address else f"mqtt://{address}", allow_fragments=False)
        port, topic = url.port or _MQTT_PORTS[url.scheme], urllib.parse.unquote(url.path[1:]) or _TOPIC
        if not url.hostname or url.scheme not in _MQTT_PORTS or {"#", "+"} & set(topic):
            raise ValueError
    except (ValueError, KeyError):
        raise InputError(
            "--mqtt takes [mqtts://][USER:PASSWORD@]HOST[:PORT][/TOPIC], without # or + in the topic"
        ) from None
    host, login = url.hostname, {key: getattr(url, key) for key in ("username", "password")}

    def publish(message: str) -> None:
        # paho's own `publish.single` never returns if the broker dies or hangs once it has taken the connection.
        client = paho.Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        if url.username:
            client.username_pw_set(**{key: urllib.parse.unquote(text) for key, text in login.items() if text})
        if url.scheme == "mqtts":
            client.tls_set()  # with the system's own certificates
        client.connect(host, port)
        deadline = time.monotonic() + _MQTT_SECONDS

        def wait_until(is_done: Callable[[], bool]) -> None:
            while not is_done():
                if code := client.loop(0.2):
                    raise ConnectionError(paho.error_string(code))
                if time.monotonic() > deadline:
                    raise TimeoutError("it does not answer")

        try:
            wait_until(client.is_connected)
            wait_until(client.publish(topic, message, qos=1).is_published)
        finally:
            client.disconnect()

    return publish
