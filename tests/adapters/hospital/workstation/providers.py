"""A real OpenID Connect provider, and a browser's way through it without the browser."""

import json
import ssl
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import httpx2
import pytest
from authlib.oauth2.rfc7636 import create_s256_code_challenge

from tests.support import need

FOLDER = Path(__file__).with_name("provider")
SECRET = "a secret, with + and %"
CLIENTS = [{"client_id": "evm", "client_secret": SECRET}, {"client_id": "public"}]
ACCOUNTS = {
    "reader": {"name": "Test Reader", "roles": ["staff", "evm-reader"]},
    "endoscopist": {"given_name": "Tëst", "family_name": "Endoscopist", "roles": ["evm-endoscopist"]},
    "colleague": {"name": "Test <b>Colleague</b>", "roles": "evm-endoscopist"},
    "administrator": {"name": "Test Administrator", "roles": ["evm-administrator"]},
    "visitor": {"name": "Test Visitor", "roles": ["administrator"]},
}


class Provider:
    def __init__(self, issuer, tls):
        self.issuer = issuer
        self._trust = ssl.create_default_context(cafile=tls and tls["certificate"])

    def browser(self):
        """It keeps the provider's cookies, and so the provider's own session."""
        return httpx2.Client(base_url=self.issuer, verify=self._trust, trust_env=False, timeout=120)

    def behave(self, **behaviour):
        """From now on: `down`, with its clock `clock_seconds` off, or giving `id_token`. Gives its last ID token."""
        with self.browser() as browser:
            return browser.post("/behaviour", json=behaviour).json()

    def id_token(self, account):
        """Signs `account` in to the client evm, as another workstation would, and gives the token."""
        verifier, common = "v" * 43, {"client_id": "evm", "redirect_uri": "http://127.0.0.1/"}
        challenge = {"code_challenge": create_s256_code_challenge(verifier), "code_challenge_method": "S256"}
        query = urlencode(common | challenge | {"response_type": "code", "scope": "openid profile"})
        grant = {"grant_type": "authorization_code", "code": self.answer(f"/auth?{query}", account)["code"]}
        with self.browser() as browser:
            form = common | grant | {"code_verifier": verifier}
            return browser.post("/token", data=form, auth=("evm", quote(SECRET))).json()["id_token"]

    def answer(self, url, account, browser=None):
        """Follows `url` as `account`, and gives the parameters with which the provider sends the browser back."""
        if browser is None:
            with self.browser() as fresh:
                return self.answer(url, account, fresh)
        while url.startswith(("/", f"{self.issuer}/")):
            asks = "/interaction/" in url
            url = (browser.post(url, data={"login": account}) if asks else browser.get(url)).headers["location"]
        return dict(parse_qsl(urlsplit(url).query))


@contextmanager
def running_provider(tls=None):
    if not (FOLDER / "node_modules").is_dir():
        pytest.skip(f"needs oidc-provider: npm ci --prefix {FOLDER}")
    settings = json.dumps({"accounts": ACCOUNTS, "clients": CLIENTS, "tls": tls})
    command = [need("node", package="nodejs"), FOLDER / "provider.js", settings]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Provider(next(line for line in process.stdout if line.startswith("http")).strip(), tls)
        finally:
            process.kill()
