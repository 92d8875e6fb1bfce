"""Short English passages for measuring perplexity. They were written for this course."""

PASSAGES = [
    "The ferry left the harbour an hour late because of the fog. Most of the passengers stayed "
    "inside and drank coffee, but a few stood at the rail and watched the lights of the town "
    "disappear behind them.",
    "To make the soup, cut two onions into small pieces and fry them in a little oil until they "
    "are soft. Add the carrots and a litre of water, and let everything cook for about twenty "
    "minutes before you add the salt.",
    "Plants use the energy of sunlight to turn water and carbon dioxide into sugar. The process "
    "takes place in the leaves, and it releases the oxygen that animals need in order to breathe.",
    "The city council voted on Tuesday to build a new library near the train station. The project "
    "is expected to take three years, and the old building will remain open until the work is "
    "finished.",
    "When a program runs too slowly, the first step is to measure where the time goes. Most of it "
    "is usually spent in a small part of the code, and it is rarely the part that you expected.",
]
