import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from elmx._auto.features.calendar import CALENDAR_PARTS, calendar_part
from elmx._export import calendar
from elmx._export.graph import Graph
from tests.export.runtime import session_of

# Every 1,501 minutes, through leap years, century years and 1970.
TIMES = pd.DatetimeIndex(np.arange("1895", "2105", 1501, dtype="M8[m]"))
DAYS = np.asarray((TIMES - pd.Timestamp(0)) / pd.Timedelta(days=1))
EXPECTED = {
    "minute": 60 * TIMES.hour + TIMES.minute,
    "weekday": TIMES.day_of_week,
    "day": TIMES.day - 1,
    "days left": np.minimum(TIMES.days_in_month - TIMES.day, 7),
    "month": TIMES.month - 1,
}


@pytest.mark.parametrize("part", CALENDAR_PARTS)
def test_each_part_agrees_with_pandas_in_python_and_in_a_graph(part):
    assert_array_equal(calendar_part(DAYS, part), EXPECTED[part])
    graph = Graph([])
    days = graph.input("days", np.float64, DAYS.shape)
    graph.output("part", calendar.calendar_part(days, part), DAYS.shape)
    assert_array_equal(session_of(graph.model({})).run(None, {"days": DAYS})[0], EXPECTED[part])
