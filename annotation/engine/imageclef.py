"""The 207 tags of the ImageCLEF 2014 image annotation task, as listed in arXiv 1409.4995."""

# The task's development set has ground truth for these.
_SEEN = """
    aerial airplane baby beach bicycle bird boat book bottle bridge building bus car cartoon castle cat
    chair child church cityscape closeup cloud cloudless coast countryside daytime desert diagram dog drink
    drum elder embroidery female fire firework fish flower fog food footwear forest furniture garden grass
    guitar harbor hat helicopter highway horse indoor instrument lake lightning logo male monument moon
    motorcycle mountain newspaper nighttime outdoor overcast painting park person phone plant portrait
    poster protest rain rainbow reflection river road sand sculpture sea shadow sign silhouette sky smoke
    snow soil space spectacle sport sun sunset table teenager toy traffic train tree tricycle truck
    underwater unpaved vehicle violin wagon water
"""

_NOVEL = """
    antelope apple arthropod asparagus avocado banana bear berry blood branch bread broccoli buffalo
    butterfly camel canidae captive carrot cauliflower cervidae cheese cheetah chimpanzee corn crocodile
    cucumber donkey egg eggplant elephant equidae felidae flamingo fox fried fruit galaxy giraffe gorilla
    grape hippopotamus human hunting kangaroo knife koala leaf leopard lettuce lion mammal marsupial meat
    monkey mud mushroom nebula onion orange ostrich pan pasta pear penguin pig pineapple pinniped pool
    potato pumpkin rabbit raccoon reptile rhino rice rifle roasted rock rodent sausage soup spider spoon
    squirrel strawberry submarine tiger tomato trunk tuber turtle vegetable walrus warthog watermelon wild
    wolf yam zebra zoo
"""

SEEN = tuple(_SEEN.split())
NOVEL = tuple(_NOVEL.split())
TAGS = SEEN + NOVEL
