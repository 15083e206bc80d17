"""A synthetic film service, on which a few films take most of the viewing.

Each viewer favours one or two genres. Women are a minority here, and the genres that they favour
are spread more thinly, so a model learns their taste less well.
"""

import numpy as np
import pandas as pd

USERS = 1_500
FILMS = 600
GENRES = 12
SPEC = """\
# A synthetic example: no row describes a real person. Run it with: audit run spec.yaml
version: 1
title: Film recommendations, annual review
about:
  model: Example film recommender
  owner: Discovery team (example)
  auditor: Model risk (example)
  purpose: Suggests ten films on the home page
  link: a viewer having watched a film
  period: one synthetic year
  nouns: {user: viewer, link: viewing}
data:
  nodes:
    user: {file: users.csv, id: user_id}
    film: {file: films.csv, id: film_id}
  edges:
    watched: {file: viewings.csv, source: user.user_id, target: film.film_id}
  recommend: watched
  synthetic: true
groups:
  - {by: sex, protected: female}
  - {by: degree}
  - {by: degree, of: film, quantile: 0.8}
criteria:
  - {metric: ndcg_ratio, k: 10, tolerance: 0.80}
  - {metric: exposure_ratio, k: 10}
seed: 0
"""


def recommender_files(users: int = USERS, films: int = FILMS, seed: int = 7) -> dict[str, str]:
    """The three tables and their spec, as text by file name."""
    random = np.random.default_rng(seed)
    female = random.random(users) < 0.3
    genre = random.integers(GENRES, size=films)
    appeal = random.lognormal(0, 0.9, films)
    taste = random.gamma(np.where(female, 0.3, 0.08)[:, None], size=(users, GENRES)) + 1e-9
    odds = (taste / taste.sum(axis=1, keepdims=True) + 0.004)[:, genre] * appeal
    order = np.argsort(random.exponential(size=odds.shape) / odds)
    counts = 4 + random.lognormal(2.3, 0.6, users)
    user, place = np.nonzero(np.arange(films) < counts[:, None])
    user_ids = np.char.mod("U%05d", np.arange(1, users + 1))
    film_ids = np.char.mod("F%04d", np.arange(1, films + 1))
    tables = {
        "users.csv": {"user_id": user_ids, "sex": np.where(female, "female", "male")},
        "films.csv": {"film_id": film_ids, "genre": np.char.mod("genre %d", genre + 1)},
        "viewings.csv": {"user_id": user_ids[user], "film_id": film_ids[order[user, place]]},
    }
    files = {
        name: pd.DataFrame(columns).to_csv(index=False, lineterminator="\n")
        for name, columns in tables.items()
    }
    return files | {"spec.yaml": SPEC}
