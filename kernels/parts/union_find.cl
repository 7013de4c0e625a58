/* Disjoint sets of nodes, which many work-items may unite at the same time. parents[i] is a node of
 * the same set with a lower index, or i itself if i is the set's root. So the root is always the
 * first node of its set, whatever the order of the unions.
 *
 * UNION_FIND(space, with_marks) defines find_SPACE and unite_SPACE for parents in that address
 * space. If `with_marks` is true, a parent may also be MARKED. That is the root of one further set,
 * so a set that is united with a marked node becomes marked too. */
#define MARKED (-1)

/* `find` halves the path as it goes. Even in a race, a parent is replaced only by an ancestor. The
 * loop has one exit, because Mesa's llvmpipe 22.3 gets the value of an early return wrong. */
#define UNION_FIND(space, with_marks)                                                              \
    INLINE bool is_mark_##space(int i) {                                                           \
        return (with_marks) ? i == MARKED : false;                                                 \
    }                                                                                              \
    INLINE int find_##space(volatile space int *parents, int i) {                                  \
        for (bool done = is_mark_##space(i); !done;) {                                             \
            int parent = parents[i];                                                               \
            int next = parent == i || is_mark_##space(parent) ? parent : parents[parent];          \
            if (next != parent)                                                                    \
                parents[i] = next;                                                                 \
            done = next == parent || is_mark_##space(next);                                        \
            i = next;                                                                              \
        }                                                                                          \
        return i;                                                                                  \
    }                                                                                              \
    INLINE void unite_##space(volatile space int *parents, int a, int b) {                         \
        for (a = find_##space(parents, a), b = find_##space(parents, b); a != b;) {                \
            int later = max(a, b);                                                                 \
            b = min(a, b);                                                                         \
            a = atomic_cmpxchg(&parents[later], later, b);                                         \
            a = a == later ? b : find_##space(parents, a);                                         \
        }                                                                                          \
    }
