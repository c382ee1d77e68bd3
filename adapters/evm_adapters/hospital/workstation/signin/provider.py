"""The code flow with PKCE. Nothing of the provider is cached, so an outage or a change of keys leaves no trace."""

import ssl
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import InvalidIDTokenError, MismatchingIssuerError
from authlib.integrations.starlette_client import OAuth
from fastapi import HTTPException

from evm_adapters.configuration import SignIn, is_protected
from evm_adapters.hospital.workstation.signin.claims import Claims, are_complete
from evm_adapters.pacs.security import read_secret, tls_context

TIMEOUT_SECONDS = 10
CLOCKS_APART_SECONDS = 120
ROUNDING_SECONDS = 2
NEEDED_ADDRESSES = ("authorization_endpoint", "token_endpoint", "jwks_uri")
OPTIONAL_ADDRESSES = ("userinfo_endpoint", "end_session_endpoint")


@dataclass(frozen=True)
class Attempt:
    """A sign-in that has gone to the provider, at `url`, and has not come back yet."""

    url: str
    state: str
    nonce: str
    code_verifier: str
    return_address: str
    started: float


class Provider:
    def __init__(self, settings: SignIn) -> None:
        self._settings, self._secret = settings, read_secret(settings)
        self._tls = tls_context(settings.tls, server=False)

    async def start(self, return_address: str) -> Attempt:
        """Screens are shared, so the provider must ask who is there, even if it remembers the last person."""
        async with self._client() as client:
            made = await client.create_authorization_url(return_address, prompt="login", max_age="0")
        return Attempt(made["url"], made["state"], made["nonce"], made["code_verifier"], return_address, time.time())

    async def finish(self, attempt: Attempt, code: str) -> tuple[Claims, str]:
        """What the provider says of the person, and their ID token."""
        async with self._client() as client:
            token = await client.fetch_access_token(
                attempt.return_address, code=code, code_verifier=attempt.code_verifier
            )
            claims = await client.parse_id_token(token, attempt.nonce, leeway=CLOCKS_APART_SECONDS)
            if claims is None:
                raise HTTPException(502, "The provider gave no ID token. Allow this client the scope openid.")
            _check_fresh(claims, attempt)
            if not are_complete(claims, self._settings) and client.server_metadata.get("userinfo_endpoint"):
                claims = await client.userinfo(token=token | {"userinfo": claims}) | claims
        return claims, token["id_token"]

    async def sign_out_address(self, id_token: str, return_address: str) -> str | None:
        """Where the browser ends the provider's own session, if the provider has such a page."""
        async with self._client() as client:
            if not client.server_metadata.get("end_session_endpoint"):
                return None
            return (await client.create_logout_url(return_address, id_token))["url"]

    @asynccontextmanager
    async def _client(self) -> AsyncIterator[Any]:
        settings = self._settings
        client = OAuth().register(
            "hospital",
            client_id=settings.client_id,
            client_secret=self._secret or None,
            issuer=settings.issuer,
            server_metadata_url=f"{settings.issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={
                "scope": " ".join(dict.fromkeys(["openid", *settings.scopes])),
                "code_challenge_method": "S256",
                "verify": self._tls,
                "trust_env": False,
                "timeout": TIMEOUT_SECONDS,
            },
        )
        try:
            _check_addresses(await client.load_server_metadata())
            yield client
        except (httpx2.HTTPError, AuthlibBaseError, ValueError) as error:
            raise _in_words(error, settings) from error


def _check_addresses(metadata: Claims) -> None:
    for name in (*NEEDED_ADDRESSES, *filter(metadata.get, OPTIONAL_ADDRESSES)):
        if not is_protected(str(metadata.get(name))):
            raise HTTPException(502, f"The provider's {name} is no https:// address. Correct it at the provider.")


def _check_fresh(claims: Claims, attempt: Attempt) -> None:
    """Anyone at the screen can delete prompt=login from the address, so the token must show that it was obeyed."""
    if not claims.get("auth_time"):
        raise HTTPException(502, "The provider does not say when you signed in. Add auth_time to its ID tokens.")
    age = claims["iat"] - claims["auth_time"]  # Both are by the provider's clock.
    if age > time.time() - attempt.started + ROUNDING_SECONDS:
        raise HTTPException(401, "The provider did not ask who you are. Sign in again.")


def _in_words(error: Exception, settings: SignIn) -> HTTPException:
    issuer = settings.issuer
    if isinstance(error, InvalidIDTokenError):
        cure = "Check the clocks of both machines." if error.error == "expired_token" else "Sign in again."
        return HTTPException(401, f"The provider's token is refused ({error}). {cure}")
    if isinstance(error, MismatchingIssuerError):
        return HTTPException(502, f"The provider does not call itself {issuer}. Copy its issuer exactly.")
    if isinstance(error, AuthlibBaseError):
        cure = "Check client_id and the secret." if error.error == "invalid_client" else "Sign in again."
        return HTTPException(401, f"The provider refused the sign-in ({error}). {cure}")
    if unverified := _certificate_error(error):
        cure = "If the hospital has an authority of its own, name it as tls.authority under [workstation.sign_in]."
        if settings.tls.authority:
            cure = "It must be in date, name the provider's host, and come from an authority in tls.authority."
        return HTTPException(502, f"The provider's certificate is not trusted: {unverified.verify_message}. {cure}")
    if isinstance(error, httpx2.TransportError) or _is_server_error(error):
        return HTTPException(503, f"The provider at {issuer} does not answer. Try again, or tell your IT department.")
    return HTTPException(502, f"{issuer} does not answer as an OpenID Connect provider. Check the issuer's address.")


def _is_server_error(error: Exception) -> bool:
    return isinstance(error, httpx2.HTTPStatusError) and error.response.is_server_error


def _certificate_error(error: BaseException | None) -> ssl.SSLCertVerificationError | None:
    if error is None or isinstance(error, ssl.SSLCertVerificationError):
        return error
    return _certificate_error(error.__cause__ or error.__context__)
