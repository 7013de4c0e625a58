/* Aravis's simulated GigE Vision camera with automatic exposure added. It runs until killed.
 * Usage: rimlight-gige INTERFACE LOST_SHARE */
#include <arv.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* The register starts as 0, so automatic exposure is on at first. */
static const char automatic_exposure[] =
    "<Enumeration Name='ExposureAuto'>"
    "<EnumEntry Name='Continuous'><Value>0</Value></EnumEntry>"
    "<EnumEntry Name='Off'><Value>1</Value></EnumEntry>"
    "<pValue>ExposureAutoRegister</pValue></Enumeration>"
    "<IntReg Name='ExposureAutoRegister'><Address>0x1e0</Address><Length>4</Length>"
    "<AccessMode>RW</AccessMode><pPort>Device</pPort><Sign>Unsigned</Sign>"
    "<Endianess>BigEndian</Endianess></IntReg>"
    "</RegisterDescription>";

/* Returns the path of the camera's list of features. */
static char *write_features(void) {
    g_autoptr(ArvFakeCamera) plain = arv_fake_camera_new("GV01");
    size_t size = 0;
    const char *xml = arv_fake_camera_get_genicam_xml(plain, &size);
    const char *end = g_strrstr_len(xml, (gssize)size, "</RegisterDescription>");
    int file = memfd_create("features", 0);
    dprintf(file, "%.*s%s", (int)(end - xml), xml, automatic_exposure);
    return g_strdup_printf("/proc/self/fd/%d", file);
}

int main(int argc, char **argv) {
    g_autofree char *features = write_features();
    ArvGvFakeCamera *camera =
        argc == 3 ? arv_gv_fake_camera_new_full(argv[1], "GV01", features) : NULL;
    if (!camera || !arv_gv_fake_camera_is_running(camera))
        return 1;
    g_object_set(camera, "gvsp-lost-ratio", g_ascii_strtod(argv[2], NULL), NULL);
    return pause();
}
