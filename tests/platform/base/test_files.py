from evm_platform.base.files import staged_folder


def test_output_in_a_folder_that_others_can_read_is_private(tmp_path):
    tmp_path.chmod(0o755)
    with staged_folder(tmp_path) as scratch:
        (scratch / "report.html").write_text("Testpatient")
        (scratch / "report.html").chmod(0o644)
    assert (tmp_path / "report.html").stat().st_mode & 0o777 == 0o600
