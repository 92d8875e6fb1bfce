"""A task to fine-tune on: from a request for a hotel room to `city | day | name`.

The held-out requests have names and cities that no training request has.
"""

import random

NAMES = (
    "Anna Ben Clara David Emma Frank Grace Henry Irene James Karen Leo Maria Nick Olivia Peter "
    "Rose Sam Tina Victor Alice Bruno Carol Daniel Ellen Fred Helen Ivan Julia Kevin Laura Martin "
    "Nina Oscar Paula Robert Sarah Thomas Vera Walter"
)
CITIES = (
    "London Paris Berlin Madrid Rome Vienna Tokyo Seoul Cairo Sydney Toronto Chicago Boston Dublin "
    "Athens Prague Moscow Beijing Delhi Miami Denver Munich Milan Geneva Houston Seattle Shanghai "
    "Brussels Istanbul Bangkok Lisbon Warsaw Dallas Montreal Glasgow Stockholm Singapore Atlanta "
    "Barcelona Melbourne"
)
DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
REQUESTS = [
    "Please book a room in {city} for {name} on {day}.",
    "{name} needs a hotel in {city} on {day}.",
    "On {day}, {name} will stay in {city}.",
    "Can you find a room for {name} on {day} in {city}?",
    "We need a bed in {city} on {day} for {name}.",
    "{name} arrives on {day} and sleeps in {city}.",
]
N_SEEN = 30  # of the names, and of the cities


def pairs(n: int, held_out: bool = False) -> list[tuple[str, str]]:
    """(request, answer). Every call gives the same ones."""
    part = slice(N_SEEN, None) if held_out else slice(N_SEEN)
    draw, made = random.Random(held_out).choice, []
    for _ in range(n):
        city, day, name = draw(CITIES.split()[part]), draw(DAYS.split()), draw(NAMES.split()[part])
        request = draw(REQUESTS).format(city=city, day=day, name=name)
        made.append((request, f"{city} | {day} | {name}"))
    return made
