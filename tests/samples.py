"""Small seeded corpora with a structure that a method should find."""

import numpy as np

TOPICS = 6
WORDS_IN_TOPIC = 12


def topic_words():
    """Spellings say nothing about topics, so that subwords have no shortcut."""
    generator = np.random.default_rng(0)
    letters = generator.choice(list("abcdefghijklmnopqrstuvwxyz"), (TOPICS, WORDS_IN_TOPIC, 6))
    return [["".join(word) for word in topic] for topic in letters]


def topic_lines(count=1500, length=12, seed=0):
    """Each line draws its words from one topic, some more often than others."""
    generator, topics = np.random.default_rng(seed), topic_words()
    chances = 1 / np.arange(3, 3 + WORDS_IN_TOPIC)
    return [
        generator.choice(topics[topic], length, p=chances / chances.sum()).tolist()
        for topic in generator.integers(len(topics), size=count)
    ]


def purity(vectors):
    """The share of each word's three nearest neighbours that come from its own topic."""
    hits = [
        neighbor in topic
        for topic in topic_words()
        for answer in vectors.neighbors(topic, topn=3)
        for neighbor, _ in answer
    ]
    return np.mean(hits)


def write_lines(path, lines):
    path.write_text("".join(" ".join(line) + "\n" for line in lines), encoding="utf-8")
    return path


def decoded(corpus):
    """An encoded corpus as lines of words."""
    lines = np.split(corpus.ids, np.flatnonzero(corpus.ids < 0) + 1)[:-1]
    return [[corpus.words[word] for word in line[:-1]] for line in lines]
