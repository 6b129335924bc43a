from tests.logs.conftest import parse, small_chunks  # noqa: F401
