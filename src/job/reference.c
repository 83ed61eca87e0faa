/* The table of settings, as a page of the manual and as a JSON Schema. */
#include "base/json_writer.h"
#include "job/settings.h"

static void append_values(struct buffer *out, const struct setting *setting) {
    const char *separator = "";
    for (size_t i = 0; setting->section == NULL && setting->choices != NULL && setting->choices[i] != NULL; i++) {
        if (*setting->choices[i] != '\0') {
            buffer_format(out, "%s`%s`", separator, setting->choices[i]);
            separator = ", ";
        }
    }
    buffer_append_text(out, *setting->type->name != '\0' ? separator : "");
    for (const char *at = setting->type->name; *at != '\0'; at++) {
        if (*at == '@' && setting->section != NULL) {
            buffer_format(out, "[%s](#%s)", setting->section->name, setting->section->name);
        } else {
            buffer_append_byte(out, *at);
        }
    }
}

static bool shows_fallback(const struct setting *setting) {
    return setting->fallback != NULL && strcmp(setting->fallback, "{}") != 0;
}

void settings_write_reference(struct buffer *out) {
    buffer_append_text(out,
                       "# Settings\n\n"
                       "Every setting of a job file, as `lockstep reference settings` prints it. "
                       "[The job file](job-file.md) explains\nhow durations, sizes, times and secrets are written.\n");
    for (size_t i = 0; job_sections[i] != NULL; i++) {
        buffer_format(out, "\n## %s\n\n%s\n\n| Setting | Takes | Default | Meaning |\n| --- | --- | --- | --- |\n",
                      job_sections[i]->name, job_sections[i]->help);
        for (const struct setting *setting = job_sections[i]->settings; setting->name != NULL; setting++) {
            buffer_format(out, "| `%s` | ", setting->name);
            append_values(out, setting);
            if (shows_fallback(setting)) {
                buffer_format(out, " | `%s`", setting->fallback);
            } else {
                const char *note = setting->default_note != NULL ? setting->default_note : "";
                buffer_format(out, " | %s", setting->required ? "required" : note);
            }
            buffer_format(out, " | %s |\n", setting->help);
        }
    }
}

static void append_section_or_choices(struct buffer *out, const struct setting *setting) {
    if (setting->section != NULL) {
        buffer_format(out, "{\"$ref\":\"#/definitions/%s\"}", setting->section->name);
        return;
    }
    buffer_append_text(out, "{\"enum\":[");
    for (size_t i = 0; setting->choices[i] != NULL; i++) {
        if (*setting->choices[i] != '\0') {
            json_put_text(out, NULL, setting->choices[i]);
        }
    }
    buffer_append_text(out, "]}");
}

static void put_type(struct buffer *out, const struct setting *setting) {
    struct buffer schema = {0};
    for (const char *at = setting->type->schema; *at != '\0'; at++) {
        if (*at == '@') {
            append_section_or_choices(&schema, setting);
        } else {
            buffer_append_byte(&schema, *at == '\'' ? '"' : *at);
        }
    }
    json_put_raw(out, NULL, buffer_slice(&schema));
    buffer_release(&schema);
}

/* One setting a line, so that a change to the table shows as a small change to the file. */
static void put_properties(struct buffer *out, const struct section *section) {
    json_open_object(out, "properties");
    for (const struct setting *setting = section->settings; setting->name != NULL; setting++) {
        buffer_append_text(out, setting == section->settings ? "\n" : ",\n");
        json_open_object(out, setting->name);
        json_put_text(out, "description", setting->help);
        json_open_array(out, "allOf");
        put_type(out, setting);
        json_close_array(out);
        json_close_object(out);
    }
    json_close_object(out);
}

static void put_section(struct buffer *out, const struct section *section) {
    json_open_object(out, section->name);
    json_open_array(out, "anyOf");
    if (section->has_shorthand) {
        put_type(out, &section->settings[0]);
    }
    json_open_object(out, NULL);
    json_put_text(out, "type", "object");
    json_put_boolean(out, "additionalProperties", false);
    if (section == job_sections[0]) {
        json_put_raw(out, "patternProperties", SLICE("{\"^x-\":{}}"));
    }
    json_open_array(out, "required");
    for (const struct setting *setting = section->settings; setting->name != NULL; setting++) {
        if (setting->required) {
            json_put_text(out, NULL, setting->name);
        }
    }
    json_close_array(out);
    put_properties(out, section);
    json_close_object(out);
    json_close_array(out);
    json_close_object(out);
}

void settings_write_schema(struct buffer *out) {
    json_open_object(out, NULL);
    json_put_text(out, "$schema", "http://json-schema.org/draft-07/schema#");
    json_put_text(out, "title", "A lockstep job");
    json_put_raw(out, "allOf", SLICE("[{\"$ref\":\"#/definitions/job\"}]"));
    json_open_object(out, "definitions");
    json_put_raw(out, "reference", SLICE("{\"type\":\"string\",\"pattern\":\"[$][{]\"}"));
    for (size_t i = 0; job_sections[i] != NULL; i++) {
        buffer_append_text(out, ",\n\n");
        put_section(out, job_sections[i]);
    }
    buffer_append_text(out, "}}\n");
}
