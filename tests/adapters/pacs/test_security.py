"""A hospital's own certificate authority, made with OpenSSL's defaults."""

import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from evm_adapters.configuration import Tls
from evm_adapters.pacs.security import tls_context
from tests.support import need


@pytest.fixture(autouse=True)
def strict_by_default(monkeypatch):
    """As Python is from 3.13."""
    create = ssl.create_default_context

    def create_strict(*given, **named):
        context = create(*given, **named)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", create_strict)


def issued_by_new_authority(folder):
    """Settings for either side: a certificate for pacs.test, its key, and the authority that issued it."""
    folder.mkdir()
    new = [need("openssl", package="openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes"]
    leaf = "-CA ca.pem -CAkey ca.key -addext subjectAltName=DNS:pacs.test -addext basicConstraints=CA:FALSE"
    for words in ("-subj /CN=Hospital -keyout ca.key -out ca.pem", f"-subj /CN=PACS -keyout a.key -out a.pem {leaf}"):
        subprocess.run([*new, *words.split()], cwd=folder, check=True, capture_output=True)
    return Tls(authority=folder / "ca.pem", certificate=folder / "a.pem", key=folder / "a.key")


def caller_seen(client, server, host="pacs.test"):
    """Shakes hands, and gives the subject of the client's certificate as the server has verified it."""
    near, far = socket.socketpair()

    def serve():
        with tls_context(server, server=True).wrap_socket(far, server_side=True) as secured:
            return secured.getpeercert()["subject"]

    with ThreadPoolExecutor(1) as pool:
        served = pool.submit(serve)
        with tls_context(client, server=False).wrap_socket(near, server_hostname=host):
            return served.result()


def test_an_authority_that_states_no_key_usage_vouches_for_both_sides(tmp_path):
    tls = issued_by_new_authority(tmp_path / "own")
    assert caller_seen(tls, tls) == ((("commonName", "PACS"),),)


def test_another_authority_or_host_is_still_refused(tmp_path):
    tls, stranger = issued_by_new_authority(tmp_path / "own"), issued_by_new_authority(tmp_path / "other")
    with pytest.raises(ssl.SSLCertVerificationError):
        caller_seen(tls, stranger)
    with pytest.raises(ssl.SSLCertVerificationError, match="mismatch"):
        caller_seen(tls, tls, host="other.test")
