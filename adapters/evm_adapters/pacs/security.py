"""TLS contexts and secrets, from the configuration."""

import os
import ssl

from evm_adapters.configuration import Pacs, SignIn, Tls
from evm_platform.base.errors import EvmError
from evm_platform.base.tables import read_text


def tls_context(tls: Tls, *, server: bool) -> ssl.SSLContext:
    """TLS 1.2 or later. A client always verifies the server; a server verifies clients if it has an authority."""
    try:
        purpose = ssl.Purpose.CLIENT_AUTH if server else ssl.Purpose.SERVER_AUTH
        context = ssl.create_default_context(purpose, cafile=tls.authority)
        if tls.certificate:
            context.load_cert_chain(tls.certificate, tls.key, password="")
    except OSError as error:
        files = ", ".join(str(file) for file in (tls.certificate, tls.key, tls.authority) if file)
        raise EvmError(f"TLS cannot use {files}: {error.strerror}. Give PEM files, with no passphrase.") from None
    if tls.authority:
        # From 3.13, Python refuses an authority that states no key usage, as one made by `openssl req -x509` does.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if server and tls.authority:
        context.verify_mode = ssl.CERT_REQUIRED
    return context


def read_secret(settings: Pacs | SignIn) -> str:
    file, variable = settings.secret_file, settings.secret_env
    if not (file or variable):
        return ""
    secret = (read_text(file) if file else os.environ.get(variable, "")).strip()
    if not (secret and secret.isprintable()):
        raise EvmError(f"{file or variable} must hold the secret, on one line. Set it.")
    return secret
