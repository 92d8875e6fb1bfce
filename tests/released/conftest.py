from tests.marking.conftest import lasting_pool, one_supervisor

__all__ = ["lasting_pool", "one_supervisor"]
