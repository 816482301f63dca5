string item
bool picked
string reason  # Why not.
