from ..parcels2 import Parcel


def is_fast(parcel: Parcel) -> bool:
    return parcel.speed == Parcel.Speed.FAST
