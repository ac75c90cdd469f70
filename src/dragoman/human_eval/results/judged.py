"""The part of a campaign that figures may rest on, which is the part that an export carries."""

import re

from msgspec.structs import replace

from dragoman.human_eval.campaign import Campaign, Judgement


def judged_part(campaign: Campaign) -> Campaign:
    """Leave out what nobody has judged, and put the rest in an order that no file's order of rows changes."""
    systems_of: dict[int, set[str]] = {}
    for judgement in campaign.judgements:
        systems_of.setdefault(judgement.item, set()).add(judgement.system)

    item_order = sorted(systems_of)
    keys = [campaign.items[number].key for number in item_order]
    if all(map(str.isdecimal, keys)) and len(set(keys)) == len(keys):
        item_order.sort(key=lambda number: _natural(campaign.items[number].key))
    items = []
    for number in item_order:
        item = campaign.items[number]
        outputs = {system: text for system, text in item.outputs.items() if system in systems_of[number]}
        items.append(replace(item, outputs=outputs))

    rater_order = sorted(
        {judgement.rater for judgement in campaign.judgements},
        key=lambda number: _natural(campaign.raters[number].name),
    )
    judged_systems = {judgement.system for judgement in campaign.judgements}
    systems = [system for system in campaign.design.systems if system in judged_systems]

    item_places = {number: place for place, number in enumerate(item_order)}
    rater_places = {number: place for place, number in enumerate(rater_order)}
    part = Campaign(
        replace(campaign.design, systems=systems),
        items,
        [campaign.raters[number] for number in rater_order],
        [
            Judgement(rater_places[rater], item_places[item], system, verdict)
            for rater, item, system, verdict in campaign.judgements
        ],
    )
    part.judgements = part.ordered_judgements()
    return part


def _natural(name: str) -> str:
    """A key by which `rater 2` comes before `rater 10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold())
