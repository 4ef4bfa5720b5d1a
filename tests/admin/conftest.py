from tests.engine.reports.made_up import fewer_questions  # noqa: F401
from tests.tagged_collection import curator, filled_once  # noqa: F401
