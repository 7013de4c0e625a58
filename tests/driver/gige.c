/* Aravis's simulated GigE Vision camera, until it is killed. Usage: gige INTERFACE LOST_SHARE */
#include <arv.h>
#include <unistd.h>

int main(int argc, char **argv) {
    ArvGvFakeCamera *camera = argc == 3 ? arv_gv_fake_camera_new(argv[1], "GV01") : NULL;
    if (!camera || !arv_gv_fake_camera_is_running(camera))
        return 1;
    g_object_set(camera, "gvsp-lost-ratio", g_ascii_strtod(argv[2], NULL), NULL);
    return pause();
}
