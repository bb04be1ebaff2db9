#include "gst/link.h"
#include "gst/memory.h"
#include "job/orders.h"

#define CONTEXT "sinoflow.job"

GType sino_job_get_type(void);
G_DEFINE_BOXED_TYPE(SinoJob, sino_job, sino_job_ref, sino_job_unref)

static SinoLink *link_of(GObject *object) {
  return g_object_get_data(object, CONTEXT);
}

/* Properties are text, as on the command line, so that units and ranges read the same. */
static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  (void)spec;
  SinoLink *link = link_of(object);
  const char *text = NULL;
  if (G_VALUE_HOLDS_BOOLEAN(value))
    text = g_value_get_boolean(value) ? "true" : "false";
  else
    text = g_value_get_string(value);
  GST_OBJECT_LOCK(object);
  if (!sino_options_set(link->options, id - 1, text, &link->bad_property))
    link->bad_id = id;
  else if (link->bad_id == id)
    link->bad_id = 0;
  if (link->job && (link->options->specs[id - 1].owners & SINO_IS_LIVE))
    sino_job_set_live(link->job, (SinoSetting)(id - 1), link->options->at[id - 1].value);
  GST_OBJECT_UNLOCK(object);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  (void)spec;
  GST_OBJECT_LOCK(object);
  const SinoOptionValue *option = &link_of(object)->options->at[id - 1];
  if (G_VALUE_HOLDS_BOOLEAN(value))
    g_value_set_boolean(value, option->value != 0);
  else
    g_value_set_string(value, option->text);
  GST_OBJECT_UNLOCK(object);
}

static void install_properties(GObjectClass *klass, unsigned owner) {

  g_autoptr(SinoOptions) options = sino_settings_new();
  klass->set_property = set_property;
  klass->get_property = get_property;
  for (guint i = 0; i < options->count; i++) {
    const SinoOptionSpec *spec = &options->specs[i];
    if (!(spec->owners & owner))
      continue;
    GParamFlags flags = G_PARAM_READWRITE | (spec->owners & SINO_IS_LIVE ? GST_PARAM_MUTABLE_PLAYING
                                                                         : GST_PARAM_MUTABLE_READY);
    g_autofree char *blurb = g_strdup_printf("%s: %s", spec->hint ? spec->hint : "", spec->help);
    g_object_class_install_property(
        klass, i + 1,
        spec->type == SINO_OPTION_FLAG
            ? g_param_spec_boolean(spec->name, spec->name, spec->help, FALSE, flags)
            : g_param_spec_string(spec->name, spec->name, blurb, spec->fallback, flags));
  }
}

static void add_pad_template(GstElementClass *klass, GstPadDirection direction, const char *text) {
  if (!text)
    return;
  g_autoptr(GstCaps) caps = gst_caps_from_string(text);
  GST_MINI_OBJECT_FLAG_SET(caps, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  gst_element_class_add_pad_template(klass,
                                     gst_pad_template_new(direction == GST_PAD_SRC ? "src" : "sink",
                                                          direction, GST_PAD_ALWAYS, caps));
}

void sino_link_class_init(GstElementClass *klass, const SinoElementInfo *info) {
  gst_element_class_set_static_metadata(klass, info->title, info->category, info->description,
                                        "sinoflow");
  add_pad_template(klass, GST_PAD_SINK, info->sink_caps);
  add_pad_template(klass, GST_PAD_SRC, info->src_caps);
  install_properties(G_OBJECT_CLASS(klass), info->owner);
}

gboolean sino_element_register(GstPlugin *plugin, GType parent, const GTypeInfo *type,
                               const SinoElementInfo *info) {
  GTypeInfo with_data = *type;
  with_data.class_data = info;
  g_autofree char *name =
      g_strdup_printf("Sino%c%s", g_ascii_toupper(info->name[4]), info->name + 5);
  GType known = g_type_from_name(name);
  return gst_element_register(plugin, info->name, GST_RANK_NONE,
                              known ? known : g_type_register_static(parent, name, &with_data, 0));
}

static void forget_job(SinoLink *link) {
  g_clear_pointer(&link->observation, sino_observation_unref);
  g_clear_pointer(&link->job, sino_job_unref);
  gst_clear_object(&link->allocator);
}

void sino_link_reset(SinoLink *link) {
  GST_OBJECT_LOCK(link->element); /* a live property may be set meanwhile */
  forget_job(link);
  GST_OBJECT_UNLOCK(link->element);
  memset(link->state, 0, link->info->state_bytes);
}

static void free_link(gpointer data) {
  SinoLink *link = data;
  forget_job(link);
  sino_options_free(link->options);
  g_free(link->state);
  g_free(link);
}

SinoLink *sino_link_new(GstElement *element, const SinoElementInfo *info) {
  SinoLink *link = g_new(SinoLink, 1);
  *link = (SinoLink){.element = element,
                     .info = info,
                     .options = sino_settings_new(),
                     .state = g_malloc0(info->state_bytes)};
  GST_DEBUG_CATEGORY_INIT(link->category, info->name, 0, info->title);
  g_object_set_data_full(G_OBJECT(element), CONTEXT, link, free_link);
  return link;
}

bool sino_link_check(SinoLink *link) {
  if (link->bad_id)
    sino_link_fail(link, &link->bad_property);
  return !link->bad_id;
}

static void join(SinoLink *link, SinoJob *job, GstAllocator *allocator) {
  gst_object_replace((GstObject **)&link->allocator, GST_OBJECT(allocator));
  GST_OBJECT_LOCK(link->element);
  g_clear_pointer(&link->job, sino_job_unref);
  link->job = sino_job_ref(job);
  sino_job_join(job, link->info->name, link->info->owner, link->options);
  GST_OBJECT_UNLOCK(link->element);
}

void sino_link_start_job(SinoLink *link, GstPad *src_pad, bool takes_orders) {
  SinoJob *job = sino_job_new();
  if (takes_orders)
    sino_orders_obey(job);
  g_autoptr(GstAllocator) allocator = sino_allocator_new(job);
  join(link, job, allocator);
  sino_job_unref(job);

  GstContext *context = gst_context_new(CONTEXT, FALSE);
  gst_structure_set(gst_context_writable_structure(context), "job", sino_job_get_type(), link->job,
                    "allocator", GST_TYPE_ALLOCATOR, allocator, NULL);
  g_autoptr(GstQuery) query = gst_query_new_context(CONTEXT);
  gst_query_set_context(query, context);
  gst_pad_peer_query(src_pad, query); /* no one claims it, so it reaches every branch */
  gst_element_post_message(link->element,
                           gst_message_new_have_context(GST_OBJECT(link->element), context));
}

static SinoJob *job_in(GstContext *context, GstAllocator **allocator) {
  SinoJob *job = NULL;
  if (context && gst_context_has_context_type(context, CONTEXT))
    gst_structure_get(gst_context_get_structure(context), "job", sino_job_get_type(), &job,
                      "allocator", GST_TYPE_ALLOCATOR, allocator, NULL);
  return job;
}

void sino_link_answer(SinoLink *link, GstQuery *query) {
  GstContext *context = NULL;
  g_autoptr(GstAllocator) allocator = NULL;
  if (GST_QUERY_TYPE(query) == GST_QUERY_CONTEXT)
    gst_query_parse_context(query, &context);
  SinoJob *job = job_in(context, &allocator);
  if (job) {
    join(link, job, allocator);
    sino_job_unref(job);
  }
}

SinoJob *sino_message_job(GstMessage *message) {
  g_autoptr(GstContext) context = NULL;
  g_autoptr(GstAllocator) allocator = NULL;
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_HAVE_CONTEXT)
    gst_message_parse_have_context(message, &context);
  return job_in(context, &allocator);
}

static void post(SinoLink *link, GstMessageType type, GstResourceError code, const char *text) {
  gst_element_message_full(link->element, type, GST_RESOURCE_ERROR, (gint)code,
                           sino_printable(text), NULL, __FILE__, G_STRFUNC, __LINE__);
}

void sino_link_fail(SinoLink *link, const SinoError *error) {
  if (link->job)
    sino_job_fail(link->job, error);
  post(link, GST_MESSAGE_ERROR,
       error->status == SINO_ERROR_INPUT ? GST_RESOURCE_ERROR_SETTINGS : GST_RESOURCE_ERROR_FAILED,
       error->message);
}

void sino_link_warn(SinoLink *link, GPtrArray *warnings) {
  for (guint i = 0; i < warnings->len; i++) {
    sino_job_add_warning(link->job, warnings->pdata[i]);
    post(link, GST_MESSAGE_WARNING, GST_RESOURCE_ERROR_READ, warnings->pdata[i]);
  }
  g_ptr_array_set_size(warnings, 0);
}

void sino_link_warnf(SinoLink *link, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
  g_ptr_array_add(warnings, g_strdup_vprintf(format, arguments));
  va_end(arguments);
  sino_link_warn(link, warnings);
}

const void *sino_link_pipeline(const SinoLink *link) {
  GstObject *top = GST_OBJECT(link->element);
  while (GST_OBJECT_PARENT(top))
    top = GST_OBJECT_PARENT(top);
  return top;
}

void sino_link_post(SinoLink *link, const char *name, const char *field, const char *text) {
  GstStructure *content = gst_structure_new(name, field, G_TYPE_STRING, text, NULL);
  gst_element_post_message(link->element,
                           gst_message_new_element(GST_OBJECT(link->element), content));
}
