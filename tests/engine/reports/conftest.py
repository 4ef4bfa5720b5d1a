from tests.engine.reports.made_up import fewer_questions  # noqa: F401
