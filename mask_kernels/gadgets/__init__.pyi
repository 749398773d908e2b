from . import (
    aes as aes,
    arx as arx,
    bitsliced_aes as bitsliced_aes,
    boolean as boolean,
    compilers as compilers,
    inner_product as inner_product,
    packed as packed,
    polynomial as polynomial,
    random_probing as random_probing,
    shuffling as shuffling,
    switching as switching,
    tower as tower,
)
