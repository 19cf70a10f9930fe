from sslspec.io.fingerprint import digesting, fingerprint


def test_a_digest_begun_early_is_the_same_and_does_not_outlive_its_command(tmp_path):
    path = tmp_path / "large.cu8"
    path.write_bytes(bytes(1 << 24) + b"first")
    expected = fingerprint("", [path])
    with digesting(str(path)):
        assert fingerprint("", [path]) == expected
    with digesting(str(path)):
        pass
    path.write_bytes(bytes(1 << 24) + b"other")
    assert fingerprint("", [path]) != expected
