/* An example of a stage of your own. If `--stages` names this folder, a chain can use
 * `unsharp amount=2`. docs/stages.md explains each line. */
#pragma rimlight help sharpens by adding the difference from the 3x3 mean
#pragma rimlight radius 1
#pragma rimlight option amount = 1 0..10 how much of the difference is added

STAGE {
    float sum = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            sum += AT(dx, dy);
    return AT(0, 0) + amount * (AT(0, 0) - sum / 9);
}
