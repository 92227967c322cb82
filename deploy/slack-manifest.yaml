# Paste into api.slack.com/apps > Create New App > From a manifest. docs/slack.md has the steps, and the changes for HTTP.
display_information:
  name: Fleet
  description: Ask for work; coding agents deliver one pull request per feature per repository.
features:
  bot_user:
    display_name: operator
    always_online: true
  app_home:
    home_tab_enabled: true
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  slash_commands:
    - command: /fleet
      description: See and steer Fleet's missions
      usage_hint: status | inbox | projects | stop | archive | help
      should_escape: false
oauth_config:
  scopes:
    bot:
      - app_mentions:read # hear @operator
      - channels:history # read a thread as context; find missed mentions and a post whose answer was lost
      - channels:manage # make, fill and archive an arbitration's channel
      - channels:read # see whether the Council can see a thread
      - chat:write # post and edit cards
      - commands # /fleet
      - files:read # read a thread's text files and images
      - groups:history # the three channels:* scopes, for private channels
      - groups:read
      - groups:write
      - im:history # hear DMs
      - im:read # find DMs missed while disconnected
      - im:write # send a card by DM
      - reactions:write # acknowledge a mention without a notification
      - users:read # names, and telling members from guests
settings:
  socket_mode_enabled: true
  interactivity:
    is_enabled: true
  event_subscriptions:
    bot_events:
      - app_home_opened
      - app_mention
      - message.im
