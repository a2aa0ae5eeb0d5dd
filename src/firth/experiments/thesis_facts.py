"""The settings of Laasch's thesis, and the results that it reports."""

from itertools import chain

MODELS = {"nce": "skip-gram with NCE", "nes": "skip-gram with negative sampling", "glove": "GloVe"}
SETTINGS = {
    "window": 16,
    "dim": 128,
    "optimizer": "adam",
    "schedule": "constant",
    "batch_size": 64,
    "subsample_count": 100,
    "min_count": 1,
    "mix": 0.5,
}
VARIED: dict[str, tuple[float, ...]] = {
    "window": (4, 8, 16),
    "dim": (64, 128, 256),
    "negatives": (16, 32, 64),
    "learning_rate": (1e-4, 1e-3, 1e-2),
}

# Table 6.2
COVERED = {"simlex": 967, "mturk": 745, "wordsim": 334, "men": 2751, "bats": 57134, "google": 14306}
# Tables 6.3 to 6.5: (similarity, relation cosine) at each value of VARIED
SWEPT = {
    "nce": {
        "window": ((12.3, 2.52), (19.34, 2.74), (27.43, 3.5)),
        "dim": ((21.42, 4.98), (27.43, 3.5), (25.18, 2.18)),
        "negatives": ((3.5, 2.95), (13.21, 3.02), (27.43, 3.5)),
        "learning_rate": ((27.43, 3.5), (21.15, 2.94), (12.79, 2.8)),
    },
    "nes": {
        "window": ((20.0, 2.54), (26.2, 2.66), (27.86, 2.7)),
        "dim": ((26.82, 3.75), (27.86, 2.7), (26.24, 2.02)),
        "negatives": ((19.55, 2.98), (28.15, 2.69), (27.86, 2.7)),
        "learning_rate": ((27.86, 2.7), (16.08, 3.59), (7.81, 3.31)),
    },
    "glove": {
        "window": ((9.06, 1.12), (9.62, 1.54), (11.07, 1.55)),
        "dim": ((10.74, 1.98), (11.07, 1.55), (10.84, 1.2)),
        "learning_rate": ((6.6, 1.48), (11.07, 1.55), (2.53, 0.44)),
    },
}
# Tables 6.6 and 6.7: similarity, relation cosine, Euclidean similarity
BY_SIZE = {
    ("small", "nce"): (27.43, 3.5, 21.93),
    ("large", "nce"): (25.97, 6.72, 20.53),
    ("small", "glove"): (11.07, 1.55, 2.47),
    ("large", "glove"): (13.44, 1.42, 0.8),
}
# Table 6.8, with the figures of the text in sections 6.2.3 and 6.2.1
DIAGNOSTICS = {
    "word_with_mean": {"nce": 0.648, "glove": 0.092},
    "context_with_mean": {"nce": -0.609, "glove": 0.086},
    "word_with_own_context": {"nce": -0.31, "glove": 0.07},
    "like_roles": {"nce": 26.34, "glove": 49.42},
    "unlike_roles": {"nce": -20.96, "glove": -45.52},
}
# Table 6.9
NEIGHBORS = {
    "beautiful": "amazing, gorgeous, seemingly, wonderful, enormous",
    "gay": "marriage, lesbian, samesex, marry, heterosexual",
    "january": "march, february, month, next, last",
    "of": "in, a, the, and, for",
    "merkel": "angela, cdu, steinmeier, spd, chancellor",
    "apple": "ipod, iphone, touch, developers, laptops",
}
# Table 6.10
ANALOGIES = {
    "king queen father": "mother, friend, daughter, husband, became",
    "is was are": "were, in, their, by, when",
    "berlin germany paris": "france, less, yet, standard, at",
    "merkel germany putin": "vladimir, russia, britain, country, russian",
    "song songs friend": "friends, lover, why, people, someone",
}


def _pairs(text: str) -> list[tuple[str, str]]:
    return [(pair.partition(":")[0], pair.partition(":")[2]) for pair in text.split()]


# Figures 6.11 to 6.13 follow the themes that the text names; the words are this project's choice.
MAPS = {
    "6.11a": {
        "animals": ["dog", "cat", "horse", "bird", "fish", "bear"],
        "sport": ["football", "tennis", "golf", "baseball", "soccer", "basketball"],
        "weekdays": ["monday", "tuesday", "wednesday", "thursday", "friday"],
    },
    "6.11b": {
        "politics": ["government", "parliament", "election", "minister", "policy", "reform"],
        "economy": ["economy", "market", "bank", "inflation", "tax", "budget"],
    },
}
ARROWS = {
    "6.12a": {"plural": _pairs("family:families city:cities country:countries child:children")},
    "6.12b": {"past": _pairs("adds:added tells:told becomes:became spends:spent loses:lost")},
    "6.13": {
        "gender": _pairs("man:woman men:women boy:girl boys:girls"),
        "plural": _pairs("man:men woman:women boy:boys girl:girls"),
    },
}
DRAWN_WORDS = sorted(
    {word for groups in MAPS.values() for word in chain(*groups.values())}
    | {word for groups in ARROWS.values() for pair in chain(*groups.values()) for word in pair}
)
