"""A raw table from end to end: fit, score, predict one record, explain it, save and load.

The houses are made up here, so the best possible error is known and no file is needed.
"""

import datetime as dt
import tempfile
import time
from pathlib import Path

import numpy as np

import elmx

TOWNS = {"Ashby": 0.0, "Elmstead": 0.25, "Oakham": -0.2, "Yewdale": 0.1}
REMARKS = {"new kitchen": 0.08, "needs repair": -0.2, "quiet street": 0.05, "near school": 0.0}
REMARKS |= {"sea view": 0.2, "on main road": -0.08, "large shed": 0.0, "no chain": 0.0}
NOISE = 0.06


def draw_house(rng):
    """A record as a form would give it, and the house's fair price."""
    area, town, day = rng.integers(35, 220), str(rng.choice(list(TOWNS))), int(rng.integers(1460))
    built, remarks = int(rng.integers(1900, 2020)), rng.choice(list(REMARKS), 3, replace=False)
    premium = TOWNS[town] + sum(map(REMARKS.get, remarks)) + day / 7000 + abs(built - 1960) / 400
    record = {
        "area": f"{area} m2",
        "town": town,
        "built": built if rng.random() < 0.9 else None,
        "listed": str(dt.date(2021, 1, 1) + dt.timedelta(day)),
        "remarks": ", ".join(remarks),
    }
    return record, 6000 * area**0.8 * np.exp(premium)


rng = np.random.default_rng(0)
houses, fair = zip(*(draw_house(rng) for _ in range(4000)), strict=True)
prices = fair * rng.lognormal(0, NOISE, len(fair))
X, X_new, y, y_new = list(houses[:3000]), list(houses[3000:]), prices[:3000], prices[3000:]
print(f"{len(X):,} made-up houses, with units, blanks, dates and free text:", *X[:3], sep="\n  ")

start = time.perf_counter()
model = elmx.AutoELMRegressor(random_state=0).fit(X, y)
print(f"\nFitted in {time.perf_counter() - start:.1f} seconds, with no preparation.\n")
print(model.summary())

lower, upper = model.predict_interval(X_new).T
print(f"\nOn {len(X_new):,} new houses:")
print(f"  root mean squared error  {model.error(X_new, y_new):>7,.0f}")
print(f"  the best possible        {np.sqrt(np.mean((y_new - fair[3000:]) ** 2)):>7,.0f}")
print(f"  inside the 90% interval  {np.mean((lower <= y_new) & (y_new <= upper)):>7.0%}")

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "houses.elmx")
    elmx.save(model, path)
    model = elmx.load(path)
    print(f"\nSaved in {path.stat().st_size / 1000:,.0f} kB, and loaded again.")

house = X_new[0]
((lower, upper),), explanation = model.predict_interval([house]), model.explain([house])
print(f"\nOne house: {model.predict([house])[0]:,.0f}, likely from {lower:,.0f} to {upper:,.0f}")
print(f"  {explanation.base_values[0]:>9,.0f}  the average house")
for name, effect in zip(explanation.feature_names, explanation.values[0], strict=True):
    print(f"  {effect:>+9,.0f}  {name}: {house[name]}")
