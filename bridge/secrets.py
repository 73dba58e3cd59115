"""Secrets in the environment. A launched game gets a placeholder for each, and so does any text that we keep."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import PurePath

from ..protocol.codec import dumps

_ALWAYS = r"TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|CREDS|APIKEY"
_MAYBE = r"KEY|AUTH|PASS|PWD|PAT|DSN|WEBHOOK|COOKIE|SALT|PRIVATE|BEARER|JWT"
_SECRET_NAME = re.compile(rf"(?:{_ALWAYS})(?![A-Z])")
_SUSPECT_NAME = re.compile(rf"(?<![A-Z])(?:{_MAYBE})(?![A-Z])")
_RANDOM = re.compile(
    r"(?=[A-Za-z]*[0-9])(?=[0-9]*[A-Za-z])[A-Za-z0-9]{20,}|[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
)
_URL_PASSWORD = re.compile(r"://[^/@:\s]*:([^/@\s]+)@")
# As in a connection string, or the query of a URL.
_NAMED_PART = re.compile(r"(?i)(?:password|passwd|pwd|secret|token|(?:api|account|access)_?key)\s*=\s*([^;&\s]{6,})")
# The desktop's own and ours. A proxy's address is hidden in text, but a browser needs it whole.
_NOT_SECRET = re.compile(r"PLAYBRIDGE_|XDG_|DBUS_|DESKTOP_|WAYLAND_|(?:OLD)?PWD$|\w*PATH$")
_NEEDED = re.compile(r"\w+_PROXY$")
# A shorter one would be found in innocent text.
_SHORTEST_SOUGHT = 8


def _secret_in(name: str, value: str) -> str | None:
    if _NOT_SECRET.match(name) or (PurePath(value).is_absolute() and os.path.lexists(value)):
        return None
    if password := _URL_PASSWORD.search(value) or _NAMED_PART.search(value):
        return password[1]
    named = _SECRET_NAME.search(name) and len(value) > 5
    # JUMP_KEY=backspace is no secret.
    suspect = (
        _SUSPECT_NAME.search(name) and len(value) >= _SHORTEST_SOUGHT and not (value.isalpha() and len(value) < 12)
    )
    return value if named or suspect or _RANDOM.search(value) else None


class Secrets:
    def __init__(self, env: Mapping[str, str] = os.environ) -> None:
        self._env = env
        found = {name: _secret_in(name.upper(), value) for name, value in sorted(env.items())}
        self._by_name = {name: secret for name, secret in found.items() if secret}
        # As it is, and as JSON spells it. The longest go first, since one may hold another.
        forms = {
            form: _placeholder(name)
            for name, secret in self._by_name.items()
            if len(secret) >= _SHORTEST_SOUGHT and not secret.isdecimal()
            for form in (secret, dumps(secret)[1:-1])
        }
        self._sought = sorted(forms.items(), key=lambda pair: -len(pair[0]))

    def placeholders(self, allowed: Collection[str]) -> dict[str, str]:
        """The variables to set for a game in place of the true ones."""
        return {
            name: self._env[name].replace(secret, _placeholder(name))
            for name, secret in self._by_name.items()
            if name not in allowed and not _NEEDED.match(name.upper())
        }

    def hide(self, text: str) -> str:
        for secret, placeholder in self._sought:
            text = text.replace(secret, placeholder)
        return text

    def hide_bytes(self, data: bytes) -> bytes:
        for secret, placeholder in self._sought:
            data = data.replace(os.fsencode(secret), placeholder.encode())
        return data


def _placeholder(name: str) -> str:
    return "withheld-" + re.sub(r"\W", "_", name, flags=re.ASCII)
