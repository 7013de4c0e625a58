/* Disjoint sets of nodes, which many work-items may unite at the same time. parents[i] is a node of
 * the same set with a lower index, or i itself if i is the set's root. So the root is always the
 * first node of its set, whatever the order of the unions.
 *
 * A parent may also be MARKED. That is the root of one further set, so a set that is united with a
 * marked node becomes marked too. */
#define MARKED (-1)

/* It halves the path as it goes. Even in a race, a parent is replaced only by an ancestor. The loop
 * has one exit, because Mesa's llvmpipe 22.3 gets the value of an early return wrong. */
INLINE int find_root(volatile global int *parents, int i) {
    for (bool done = i == MARKED; !done;) {
        int parent = parents[i];
        int next = parent == i || parent == MARKED ? parent : parents[parent];
        if (next != parent)
            parents[i] = next;
        done = next == parent || next == MARKED;
        i = next;
    }
    return i;
}

INLINE void unite(volatile global int *parents, int a, int b) {
    for (a = find_root(parents, a), b = find_root(parents, b); a != b;) {
        int later = max(a, b);
        b = min(a, b);
        a = atomic_cmpxchg(&parents[later], later, b);
        a = a == later ? b : find_root(parents, a);
    }
}
